"""A stage through a real Prefect server on loopback."""

import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest


@pytest.fixture
def api(workspace):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = workspace.env["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    command = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui", "--no-services"]
    server = subprocess.Popen(command, env=workspace.env, cwd=workspace.root, stdout=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            for _ in range(600):
                assert server.poll() is None
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.5)
            yield client
    finally:
        server.terminate()
        server.wait()


def test_the_server_sees_each_outcome_and_no_id(api, workspace):
    workspace.run("python", "-m", "flows", "ingest")
    (workspace.root / "data/mine/who.csv").write_text("id,label\nsecret-stranger,Ann\n")
    workspace.set(ingest={"train_labels": "who.csv"})
    error = workspace.run("python", "-m", "flows", "ingest", code=1).stderr
    assert "secret-stranger" in error
    assert "Traceback" not in error

    runs, logs = api.post("/flow_runs/filter", json={"sort": "START_TIME_ASC"}), api.post("/logs/filter")
    assert [run["state_type"] for run in runs.json()] == ["COMPLETED", "FAILED"]
    assert [flow["name"] for flow in api.post("/flows/filter").json()] == ["ingest"]
    assert "secret-" not in runs.text + logs.text
