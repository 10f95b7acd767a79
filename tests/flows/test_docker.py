"""What can be known of docker/ without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import pytest
from ruamel.yaml import YAML

from flows.store import STAGES

ROOT = Path(__file__).resolve().parents[2]
DOCKER = ROOT / "docker"
SERVICES = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]
DOCKERFILE = (DOCKER / "Dockerfile").read_text()


@pytest.mark.parametrize("name", ["postgres", "prefect", "mlflow", "worker"])
def test_a_service_is_checked_is_not_root_and_is_published_on_loopback_only(name):
    service = SERVICES[name]
    assert service["healthcheck"]["test"][0] == "CMD"
    assert service.get("user", "pairclust" if "build" in service else "root") != "root"
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    mounted = [volume.split(":")[0] for volume in service.get("volumes", []) if isinstance(volume, str)]
    assert all((DOCKER / source).exists() for source in mounted if source.startswith("."))


@pytest.mark.parametrize(("target", "faiss"), [("cpu", "faiss-cpu"), ("cuda", "faiss-gpu")])
def test_an_image_installs_its_own_faiss_and_ends_as_the_user(target, faiss):
    stage = DOCKERFILE.partition(f" AS {target}\n")[2].partition("\nFROM")[0]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    needs = [need for extra in re.search(r"/app\[(.*?)\]", stage)[1].split(",") for need in extras[extra]]
    assert [need.partition(">")[0] for need in needs if need.startswith("faiss")] == [faiss]
    assert re.findall(r"^USER (.*)", stage, re.MULTILINE) == ["pairclust"]


def test_the_build_context_holds_the_code_and_nothing_else():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    sent = {rule[1:] for rule in rules if rule.startswith("!")}
    assert rules[0] == "*"
    assert all((ROOT / name).exists() for name in sent)
    assert {name for name in sent if (ROOT / name).is_dir()} == {"flows", "src"}
    assert {*re.findall(r"^COPY (\S+)", DOCKERFILE, re.MULTILINE), *re.findall(r"/app/(\S+)", DOCKERFILE)} <= sent | {
        "."
    }


@pytest.mark.skipif(
    not os.environ.get("PAIRCLUST_TEST_COMPOSE"),
    reason="set PAIRCLUST_TEST_COMPOSE=1, with docker-compose and PostgreSQL's programs on PATH, and psycopg2",
)
def test_the_services_run_natively_against_postgresql(new_workspace):
    """Each command, environment and health check is the compose file's, but for hosts, ports and paths."""
    app = new_workspace()
    settings = {"POSTGRES_PASSWORD": "a1b2c3", "DATA": str(app.root / "data")}
    files = "--file", str(DOCKER / "compose.yaml"), "--file", str(DOCKER / "compose.cuda.yaml")
    text = app.run("docker-compose", *files, "config", "--format", "json", env=settings)
    ports = {port: str(app.free_port()) for port in ("5432", "4200", "5000", "8080")}
    text = re.sub(r"0\.0\.0\.0|\b(postgres|prefect|mlflow)(?=:\d{4})", "127.0.0.1", text)
    text = re.sub(r'(?<=[:"])(5432|4200|5000|8080)\b', lambda found: ports[found[0]], text)
    services = json.loads(re.sub(r'"(/artifacts|/home/pairclust)', rf'"{app.folder}\1', text))["services"]

    (workspace := app.folder / "workspace").mkdir()
    app.run("sh", str(DOCKER / "workspace.sh"), str(app.root), cwd=workspace)
    app.set(ingest={"folder": str(app.root / "data/mine")})
    shutil.copy(app.root / "params.yaml", workspace)
    (workspace / "params.yaml").chmod(0o444)  # it is mounted read-only
    shutil.copytree(app.root / "data/mine", workspace / "data/inbox", ignore=lambda *_: ["train.npz"])

    with ExitStack() as stack:

        def up(name, process):
            stack.callback(process.wait)
            stack.callback(process.terminate)
            check = services[name]["healthcheck"]["test"][1:]
            app.until(lambda: not app.start(*check, output=subprocess.DEVNULL).wait(), process)

        up("postgres", start_postgres(stack, ports["5432"], services["postgres"]["environment"]))
        login = f"postgresql://pairclust:a1b2c3@127.0.0.1:{ports['5432']}/"
        app.run("psql", login + "postgres", "--file", str(DOCKER / "databases.sql"))
        for name in ("prefect", "mlflow", "worker"):
            # A container has a /tmp of its own. In the machine's, Prefect's runner_storage may be another user's.
            temporary = stack.enter_context(TemporaryDirectory())
            environment = services[name]["environment"] | {"PAIRCLUST_COMMIT": "abc123", "TMPDIR": temporary}
            words = services[name]["command"]
            words = words if words[0] == "python" else ["python", "-m", *words]
            up(name, app.start(*words, cwd=workspace, env=environment, output=None))

        worker = services["worker"]["environment"]
        api = stack.enter_context(app.api(worker["PREFECT_API_URL"]))

        def run_deployment(name, **parameters):
            deployment = api.get(f"/deployments/name/{name}/nightly").json()["id"]
            run = api.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": parameters}).json()["id"]
            app.until(lambda: api.get(f"/flow_runs/{run}").json()["end_time"])
            return api.get(f"/flow_runs/{run}").json()["state_type"]

        states = run_deployment("pipeline"), run_deployment("pipeline", changes=["infer.min_size=2"])
        assert (*states, run_deployment("inbox")) == ("COMPLETED",) * 3
        tasks = app.run("psql", login + "prefect", "--tuples-only", "--command", "SELECT name FROM task_run")
        assert set(STAGES) <= set(tasks.split())
        runs = app.runs(client=mlflow.MlflowClient(worker["MLFLOW_TRACKING_URI"]))
        assert [run.data.tags["mlflow.source.git.commit"] for run in runs] == ["abc123"] * 2
        words = "library", "rebuild", "data/library", "--model", "models:/pairclust@champion"
        app.run("pairclust", *words, cwd=workspace, env=worker)
        app.run("pairclust", "library", "people", "data/library", cwd=workspace, env=worker)
        assert list((app.folder / "artifacts").rglob("model.safetensors"))


def start_postgres(stack, port, environment):
    """As the official image does. It refuses to run as root."""
    folder = Path(stack.enter_context(TemporaryDirectory()))
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    (folder / "password").write_text(environment["POSTGRES_PASSWORD"])
    if user:
        shutil.chown(folder, **user)
    login = "--username", environment["POSTGRES_USER"], "--pwfile", "password", "--auth", "scram-sha-256"
    subprocess.run(["initdb", "data", "--encoding", "UTF8", *login], cwd=folder, check=True, **user)
    words = "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder
    return subprocess.Popen(words, cwd=folder, **user)
