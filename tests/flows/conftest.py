import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path

import httpx
import mlflow
import pytest
from ruamel.yaml import YAML

from flows import store
from flows.faults import Fault
from flows.stage import attempt

ROOT = Path(__file__).resolve().parents[2]
SITE = Path(__file__).with_name("site")
FILES = "dvc.yaml", "params.yaml", "Makefile", "pyproject.toml", "constraints.txt", ".gitignore", ".dvcignore"
FILES += (".python-version",)
ELSEWHERE = "PREFECT_API", "PREFECT_PROFILE", "MLFLOW_TRACKING", "MLFLOW_REGISTRY", "GIT_", "DVC_ROOT", "MAKE", "VENV"
TELEMETRY = "DO_NOT_TRACK", "DVC_NO", "MLFLOW_DISABLE", "MLFLOW_MODEL_CATALOG", "PREFECT_SERVER_AN", "PREFECT_CLOUD"
QUICK = {"mine": {"method": "paper"}, "train": {"epochs": 10}}


def forget_store():
    """MLflow keeps these in the environment, where the next stage or test would find them."""
    mlflow.set_tracking_uri(None)
    mlflow.set_registry_uri(None)
    os.environ.pop("MLFLOW_EXPERIMENT_ID", None)


class Patient(httpx.HTTPTransport):
    """Prefect answers 503 while its SQLite file is locked, and its own client then tries again too."""

    def handle_request(self, request):
        for _ in range(100):
            if (response := super().handle_request(request)).status_code != 503:
                break
            response.read()
            time.sleep(0.2)
        return response


class Workspace:
    """A clone of the project, cut off from the network and from the user's Prefect and MLflow settings."""

    def __init__(self, folder, data, database):
        self.folder, self.root = folder, folder / "project"
        for name in ("src", "flows"):
            shutil.copytree(ROOT / name, self.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".dvc").mkdir()
        for name in (*FILES, ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(ROOT / name, self.root / name)
        shutil.copytree(data, self.root / "data/mine")
        shutil.copy(database, self.root)
        # The product has to switch telemetry off by itself. If it did not, `watched` would refuse the connection.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ELSEWHERE + TELEMETRY)}
        self.env = {name: value for name, value in self.env.items() if not name.lower().endswith("_proxy")} | {
            "PREFECT_HOME": str(folder / "prefect"),
            "DVC_SITE_CACHE_DIR": str(folder / "dvc"),
            "PAIRCLUST_CACHE": str(folder / "cache"),
            "WATCHED": str(folder),
            **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
        }
        self._install()
        self.set(ingest={"folder": "data/mine"}, **QUICK)
        self.run("git", "init", "--quiet")
        self.commit()

    def _install(self):
        """A venv that borrows this one's packages, and that `make` takes for installed."""
        venv.create(self.root / ".venv", symlinks=True)
        lines = [ROOT / "src", sysconfig.get_path("purelib"), SITE, "import watched"]
        packages = next(self.root.glob(".venv/lib/*/site-packages"))
        (packages / "borrowed.pth").write_text("\n".join(map(str, lines)))
        for extra in ("pipeline", "photos"):
            (self.root / f".venv/.with-{extra}").touch()

    def set(self, **sections):
        params = YAML().load(self.root / "params.yaml")
        for section, values in sections.items():
            params[section].update(values)
        YAML().dump(params, self.root / "params.yaml")

    def commit(self):
        self.run("git", "add", ".")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", "Keep")
        return self.run("git", "rev-parse", "HEAD").strip()

    def start(self, *words, cwd=None, env=None, output=subprocess.PIPE):
        words = ("python", "-m", *words) if words[0] in ("dvc", "flows", "pairclust") else words
        path = os.pathsep.join([str(self.root / ".venv/bin"), os.environ["PATH"]])
        options = {"stdout": output, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
        return subprocess.Popen(words, cwd=cwd or self.root, env=self.env | {"PATH": path} | (env or {}), **options)

    def run(self, *words, fails=False, **options):
        with self.start(*words, **options) as process:
            output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def kill(self, stage, *points):
        """Have the next runs of `stage` killed, each at one of the points. See site/watched.py."""
        (self.folder / f"kill-{stage}").write_text("\n".join(points))

    def addresses(self):
        """The hosts that its processes have turned to, and the notes about them."""
        notes = self.folder / "addresses"
        return {line.split()[0]: line for line in notes.read_text().splitlines()} if notes.exists() else {}

    def stages(self, *names):
        """Run stages as plain functions in this process. Gives the last one's figures, or the first fault."""
        with chdir(self.root):
            for name, *words in map(str.split, names or store.STAGES):
                outcome = attempt(getattr(import_module(f"flows.{name}"), name), *words)
                if isinstance(outcome, Fault):
                    break
        forget_store()
        return outcome

    @property
    def client(self):
        uri = f"sqlite:///{self.root / 'mlflow.db'}"
        return mlflow.MlflowClient(uri, uri)

    def runs(self, experiment="pairclust", client=None):
        client = client or self.client
        return client.search_runs([client.get_experiment_by_name(experiment).experiment_id], order_by=["start_time"])

    @staticmethod
    def ran(output):
        return [line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")]

    @staticmethod
    def api(url):
        return httpx.Client(base_url=url, transport=Patient(), timeout=120)

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    @staticmethod
    def until(condition, *processes):
        """The first true value of `condition`, while the `processes` live."""
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            assert all(process.poll() is None for process in processes)
            with suppress(httpx.TransportError):
                if found := condition():
                    return found
            time.sleep(0.5)
        raise TimeoutError


@pytest.fixture(scope="session")
def new_workspace(tmp_path_factory, small_sets):
    """Its MLflow store starts as a copy of an empty one, which takes seconds to create."""
    empty = tmp_path_factory.mktemp("store") / "mlflow.db"
    with chdir(empty.parent):
        mlflow.MlflowClient(f"sqlite:///{empty}").search_experiments()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(ELSEWHERE)]:
            patch.delenv(name)
        yield lambda: Workspace(tmp_path_factory.mktemp("workspace"), small_sets, empty)


@pytest.fixture
def here(new_workspace, monkeypatch):
    """A workspace of the test's own, as the current folder."""
    workspace = new_workspace()
    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("PAIRCLUST_CACHE", workspace.env["PAIRCLUST_CACHE"])
    monkeypatch.setattr(sys, "path", [*sys.path, str(SITE)])
    return workspace


@pytest.fixture(autouse=True)
def no_store_is_remembered():
    yield
    forget_store()


@pytest.fixture(scope="session")
def photo_settings(real_data):
    return {"folder_labels": True, "face_models": str(real_data / "yunet"), "recogniser": "shrinking:recognise"}
