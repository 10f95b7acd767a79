import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

import flows  # noqa: F401  (switches telemetry off before a test imports MLflow, Prefect or DVC)
from pairclust.cli import main

# Training sets this too, but some tests import PyTorch before any training starts.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

if worker := os.environ.get("PYTEST_XDIST_WORKER"):  # Numba's cache is not safe for two processes that compile at once
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).resolve().parents[1] / "__pycache__" / worker)

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled embeddings, which is kept beside the checkout."""
    if not REAL_DATA.parent.exists():
        pytest.skip("the real sets are not distributed with the project, and ../shared is absent")
    return REAL_DATA


@pytest.fixture(scope="session")
def face_models(real_data, tmp_path_factory):
    """A folder with the default detector, and the default recogniser with its weights rounded to 8 bits."""
    folder = tmp_path_factory.mktemp("face-models")
    subprocess.run([sys.executable, real_data.parent / "tools" / "face_models.py", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def real_set(real_data):
    """`real_set("cfp-arcface", "train")` gives that file's (embeddings, labels)."""

    def load(name, part):
        with np.load(real_data / name / f"{part}.npz") as arrays:
            return arrays["embeddings"], arrays["labels"]

    return load


@pytest.fixture(scope="session")
def small_sets(tmp_path_factory):
    """A folder with train.npz and test.npz: generated faces of different people, with text ids and labels."""
    from pairclust.synthetic import generate

    folder = tmp_path_factory.mktemp("sets")
    embeddings, labels = generate(900, 80, dim=32)
    for half, part in enumerate(("train", "test")):
        rows = np.flatnonzero(labels % 2 == half)
        ids, names = [f"secret-face-{row}" for row in rows], [f"secret-name-{label}" for label in labels[rows]]
        np.savez(folder / f"{part}.npz", embeddings=embeddings[rows], ids=ids, labels=names)
    return folder


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """`command("cluster", ...)` runs it in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def command(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Done(stop.value.code, *capsys.readouterr())

    return command


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Captured logs may quote a file name that is not UTF-8, which could not be sent between test processes."""
    report = yield
    report.sections = [(title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections]
    return report
