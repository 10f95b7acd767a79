"""What keeps runs apart, and servers from starting where they cannot work."""

import socket

import pytest
from dvc.repo import Repo

from flows.locks import whole_workspace
from flows.params import Serving
from flows.store import HASHES
from pairclust import InputError


def test_a_second_run_waits_and_a_plain_dvc_run_is_refused(here, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", here.env["DVC_SITE_CACHE_DIR"])
    with Repo() as repo, whole_workspace(repo, print):
        second = here.start("make", "run", "STAGES=ingest", "-o", "data/demo/test.npz")
        assert second.stdout.readline() == "Waiting for another run in this checkout to end.\n"
        assert "is busy" in here.run("dvc", "repro", fails=True)
        assert not HASHES.exists()
    assert here.ran(second.communicate()[0]) == ["ingest"]
    assert second.returncode == 0


def test_a_port_that_is_taken_is_named(here):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        here.set(serve={"mlflow_port": taken.getsockname()[1]})
        assert "change serve.mlflow_port" in here.run("make", "ui", fails=True)


def test_schedules_come_from_the_settings():
    from flows.deployments import schedules

    found = schedules(Serving(pipeline_cron=None, timezone="Europe/Paris"))
    assert (found["pipeline"], found["inbox"].cron, found["inbox"].timezone) == (None, "0 2 * * *", "Europe/Paris")
    with pytest.raises(InputError, match=r"serve\.inbox_cron"):
        schedules(Serving(inbox_cron="nightly"))
