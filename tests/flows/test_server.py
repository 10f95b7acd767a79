"""`make serve` with both real servers: a scheduled run on photos, the inbox, and Ctrl-C."""

import base64
import os
import re
import signal
from contextlib import suppress
from types import SimpleNamespace

import mlflow
import numpy as np
import psutil
import pytest
import torch
import transformers
from PIL import Image

from flows.store import REPORT, STAGES
from pairclust.library import Library

NAME = "Quillonette"  # in the name of every photo and of every person's folder
OPEN = "SCHEDULED", "PENDING", "RUNNING"


@pytest.fixture(scope="module")
def workspace(new_workspace):
    """On drawn pictures and an untrained image model, so that it needs nothing from outside the checkout."""
    workspace, random = new_workspace(), np.random.default_rng(0)
    for number in range(16):
        folder = workspace.root / "album" / ("test" if number < 4 else "train") / f"{NAME} {number}"
        folder.mkdir(parents=True)
        colour = random.integers(0, 192, 3)
        for shot in range(4):
            pixels = (colour + random.integers(0, 64, (160, 160, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"{NAME} {shot}.jpg")
    (folder / f"{NAME} damaged.jpg").write_text("not a photo")
    settings = {"folder_labels": True, "image_model": str(save_image_model(workspace.folder / "model"))}
    workspace.set(ingest={"folder": "album", "train": "train", "test": "test", "embedding": settings})
    workspace.set(inbox={"folder": "album/test", "embedding": settings})
    (workspace.root / "data/inbox").mkdir()
    return workspace


def save_image_model(folder):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.ViTModel(transformers.ViTConfig(**sizes)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor"}')
    return folder


@pytest.fixture(scope="module")
def served(workspace):
    ports = {"prefect_port": workspace.free_port(), "mlflow_port": workspace.free_port()}
    prefect, tracking = (f"http://127.0.0.1:{port}" for port in ports.values())
    workspace.set(serve={"pipeline_cron": "* * * * * */10", "inbox_cron": None, "retry_seconds": 0, **ports})
    workspace.set(tracking={"uri": tracking})
    workspace.kill("knn", "os.rename test.npz stage")
    (workspace.root / "data/inbox" / f"{NAME}.npy").write_text("not an array")
    log, api = workspace.folder / "console", workspace.api(f"{prefect}/api")
    with log.open("w") as console:
        server = workspace.start("make", "serve", output=console, env={"PREFECT_RUNNER_POLL_FREQUENCY": "1"})

    def listed(kind, **filters):
        return api.post(f"/{kind}/filter", json=filters).raise_for_status().json()

    def finished(run):
        path = f"/flow_runs/{run['id']}"
        return workspace.until(lambda: (now := api.get(path).json())["state_type"] not in OPEN and now, server)

    def tasks(run):
        """The server hears of them a little later."""
        of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return workspace.until(lambda: (now := listed("task_runs", **of_run)) and now[-1]["end_time"] and now, server)

    try:
        workspace.until(lambda: "Ctrl-C stops" in log.read_text(), server)
        ids = {name: api.get(f"/deployments/name/{name}/nightly").json()["id"] for name in ("pipeline", "inbox")}
        begun = {"state": {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED"]}}}
        scheduled = workspace.until(lambda: listed("flow_runs", flow_runs=begun), server)[0]
        api.post(f"/deployments/{ids['pipeline']}/pause_deployment").raise_for_status()
        for run in listed("flow_runs", flow_runs={"state": {"type": {"any_": ["SCHEDULED"]}}}):
            api.delete(f"/flow_runs/{run['id']}")
        runs = {"scheduled": finished(scheduled)}
        for name, parameters in (("inbox", {}), ("bad inbox", {"folder": "data/inbox", "library": "data/other"})):
            path = f"/deployments/{ids['inbox']}/create_flow_run"
            runs[name] = finished(api.post(path, json={"parameters": parameters}).raise_for_status().json())
        workspace.run("flows", "ingest", env={"PREFECT_API_URL": f"{prefect}/api"})
        workspace.set(serve={"pipeline_cron": None, "inbox_cron": "0 0 29 2 *"})
        with workspace.start("flows", "worker", env={"PREFECT_API_URL": f"{prefect}/api"}) as worker:
            try:
                workspace.until(lambda: api.get(f"/deployments/{ids['inbox']}").json()["schedules"], worker)
                registered = {name: api.get(f"/deployments/{number}").json() for name, number in ids.items()}
            finally:
                worker.kill()
        client, family = mlflow.MlflowClient(tracking, tracking), psutil.Process(server.pid).children(recursive=True)
        seen = SimpleNamespace(
            runs=runs,
            registered=registered,
            tasks={name: tasks(run) for name, run in runs.items()},
            logs=listed("logs"),
            artifacts={artifact["key"]: artifact["data"] for artifact in listed("artifacts")},
            flows={flow["name"] for flow in listed("flows")},
            pages=[api.get(url, follow_redirects=True).text for url in (prefect, tracking)],
            tracked=workspace.runs(client=client),
            model=client.get_registered_model("pairclust"),
            version=client.get_model_version("pairclust", "1"),
            addresses=(prefect, tracking),
        )
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGINT)
        server.wait()
        api.close()
        print(log.read_text())
    seen.console, seen.left = log.read_text(), psutil.wait_procs(family, 5)[1]
    return seen


def test_both_pages_are_served_on_loopback_and_ctrl_c_leaves_nothing(served, workspace):
    assert all(address in served.console for address in served.addresses)
    assert all("<html" in page for page in served.pages)
    assert served.left == []
    assert "Traceback" not in served.console.partition("Stopping.")[2]
    assert workspace.addresses().keys() <= {"127.0.0.1", "::1", "localhost"}, workspace.addresses()


def test_a_scheduled_run_shows_its_stages_logs_and_scores_in_prefect(served):
    run = served.runs["scheduled"]
    assert (run["auto_scheduled"], run["state_type"]) == (True, "COMPLETED")
    stages = [(task["name"], task["state_type"]) for task in served.tasks["scheduled"]]
    assert stages[-len(STAGES) :] == [(stage, "COMPLETED") for stage in STAGES]
    assert any(line["task_run_id"] and line["message"].startswith("Done: dim") for line in served.logs)
    assert f"| bcubed_f | {served.tracked[0].data.metrics['evaluate.bcubed_f']:.4f} |" in served.artifacts["scores"]


def test_its_metrics_and_its_model_are_in_mlflow(served):
    (run,) = served.tracked
    assert run.info.status == "FINISHED"
    assert run.data.metrics["evaluate.faces"] > 10
    assert served.version.run_id == run.info.run_id
    assert "champion" in served.model.aliases


def test_a_killed_stage_is_retried_and_bad_input_is_not(served):
    assert {task["name"]: task["run_count"] for task in served.tasks["scheduled"] if task["run_count"] > 1} == {
        "knn": 2
    }
    assert [(task["state_type"], task["run_count"]) for task in served.tasks["bad inbox"]] == [("FAILED", 1)]
    assert served.runs["bad inbox"]["state_type"] == "FAILED"
    assert f"{NAME}.npy" in served.console
    assert not any("Traceback" in line["message"] for line in served.logs if line["task_run_id"] is None)


def test_the_inbox_goes_into_the_library(served, workspace):
    faces = len(Library(workspace.root / "data/library").snapshot().faces)
    assert f"| added | {faces:,} |" in served.artifacts["inbox"]


def test_a_new_worker_resumes_the_deployments_with_the_present_schedules(served):
    pipeline, inbox = served.registered.values()
    assert (pipeline["paused"], pipeline["schedules"]) == (False, [])
    assert [entry["schedule"]["cron"] for entry in inbox["schedules"]] == ["0 0 29 2 *"]
    assert pipeline["parameter_openapi_schema"]["properties"].keys() == {"changes"}


def test_a_stage_that_is_started_by_hand_is_a_flow_of_its_own(served):
    assert served.flows == {"pipeline", "inbox", "ingest"}


def test_no_name_thumbnail_or_embedding_is_in_mlflow_prefect_or_git(served, workspace):
    root = workspace.root
    report = (root / REPORT).read_text()
    thumbnails = re.findall(r"(?:/9j/|UklGR)[A-Za-z0-9+/]{400}", report)
    assert NAME in report
    assert thumbnails
    secrets = [NAME.encode(), *(text[-64:].encode() for text in thumbnails)]
    secrets += [base64.b64decode(text[: len(text) // 4 * 4])[-48:] for text in thumbnails]
    secrets += [photo.read_bytes()[2000:2048] for photo in (root / "album/test").rglob("*.jpg")]
    for part in ("train", "test"):
        for row in np.load(root / f"outputs/faces/{part}/embeddings.npy"):
            secrets += [row[:8].astype(kind).tobytes() for kind in ("f2", "f4", "f8")]
    workspace.commit()
    stored = [*root.glob("mlflow.db*"), *root.glob("mlruns/**/*"), *root.glob(".prefect/**/*")]
    kept = {str(path): path.read_bytes() for path in stored if path.is_file() and ".prefect/ui" not in str(path)}
    with (workspace.folder / "objects").open("w") as objects:
        workspace.start("git", "cat-file", "--batch-all-objects", "--batch", output=objects).wait()
    kept["git"] = (workspace.folder / "objects").read_bytes()
    assert b"album.dvc" in kept["git"]
    assert {"mlflow.db", "prefect.db", "model.safetensors"} <= {path.name for path in stored}
    assert [place for place, data in kept.items() if any(secret in data for secret in secrets)] == []
    assert {path.suffix for path in root.glob("mlruns/**/*")} <= {"", ".csv", ".py", ".safetensors", ".txt", ".yaml"}
