import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[2]


class Workspace:
    """A copy of the project in a git repository of its own, cut off from the user's Prefect and MLflow settings."""

    def __init__(self, folder, data):
        self.root = folder / "project"
        for name in ("src", "flows"):
            shutil.copytree(ROOT / name, self.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".dvc").mkdir()
        for name in ("dvc.yaml", "params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(ROOT / name, self.root / name)
        shutil.copytree(data, self.root / "data/mine")
        self.env = {name: value for name, value in os.environ.items() if not self._points_elsewhere(name)} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PREFECT_HOME": str(folder / "prefect"),
            "DVC_SITE_CACHE_DIR": str(folder / "dvc"),
        }
        self.set(ingest={"folder": "data/mine"})
        self.run("git", "init", "--quiet")
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Start")

    @staticmethod
    def _points_elsewhere(name):
        return name.startswith(("PREFECT_API", "PREFECT_PROFILE", "MLFLOW_TRACKING", "MLFLOW_REGISTRY", "GIT_"))

    def set(self, **sections):
        params = YAML().load(self.root / "params.yaml")
        for section, values in sections.items():
            params[section].update(values)
        YAML().dump(params, self.root / "params.yaml")

    def run(self, *words, code=0):
        done = subprocess.run(words, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def repro(self):
        """Run the pipeline, and return the stages that ran."""
        lines = self.run("dvc", "repro").stdout.splitlines()
        return [line.split("'")[1] for line in lines if line.startswith("Running stage")]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, small_sets):
    return Workspace(tmp_path_factory.mktemp("workspace"), small_sets)
