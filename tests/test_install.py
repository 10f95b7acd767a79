"""The package as users get it: built, and installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PIP = "-m", "pip", "--disable-pip-version-check"
OFFLINE = "--quiet", "--no-index", "--no-deps", "--no-build-isolation"


def run(*words, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Start", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, *PIP, "wheel", *OFFLINE, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel, repository):
    files = {str(path.relative_to(repository / "src")) for path in (repository / "src").rglob("*") if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_clusters_a_real_set(source, wheel, repository, real_data, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python, pairclust = tmp_path / "venv/bin/python", tmp_path / "venv/bin/pairclust"
    packages = next(tmp_path.glob("venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))  # the dependencies, and no link to src/
    named = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    run(python, *PIP, "install", *OFFLINE, "--ignore-installed", named, cwd=tmp_path)
    assert run(python, "-c", "import pairclust; print(pairclust.__file__)", cwd=tmp_path).startswith(str(packages))
    _lend_compiled_kernels(packages)
    faces = real_data / "cfp-facenet/test.npz"
    run(pairclust, "cluster", faces, "-o", "people.csv", cwd=tmp_path)
    assert json.loads(run(pairclust, "evaluate", "people.csv", faces, "--json", cwd=tmp_path))["bcubed_f"] > 0.9


def _lend_compiled_kernels(packages):
    """To save half a minute. Numba takes a cache for a file of the same size and time."""
    for path in (ROOT / "src").rglob("*"):
        copy = packages / path.relative_to(ROOT / "src")
        if path.suffix in (".nbi", ".nbc") and copy.parent.exists():
            shutil.copy(path, copy)
        elif path.suffix == ".py" and copy.exists():
            shutil.copystat(path, copy)
