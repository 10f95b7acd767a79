"""Against real clusters of worker processes on the loopback interface."""

import os
import signal
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster, Security

from pairclust.compute import open_pool
from pairclust.errors import InputError
from pairclust.formats.points import read_points
from pairclust.iqmeans import iqmeans
from pairclust.knn import build_graph
from pairclust.link import cluster
from pairclust.progress import shown_by
from pairclust.settings import Compute, Search
from pairclust.synthetic import generate

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "scheduler_port": 0}


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=3, **LOCAL) as started, Client(started, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def faces():
    return generate(6000, 200, 32)[0]


def test_the_result_is_that_of_one_machine_though_a_worker_is_killed(workers, faces, tmp_path):
    search, victims = Search("partitioned"), list(workers.run(os.getpid).values())[:1]

    def kill_midway(steps, label, total):
        for step in steps:
            if label == "Searching" and victims:
                os.kill(victims.pop(), signal.SIGKILL)
            yield step

    with shown_by(kill_midway):
        spread = cluster(
            faces, search=search, compute=Compute(scheduler=workers.scheduler.address, shared_dir=str(tmp_path))
        )
    alone = cluster(faces, search=search)
    assert not victims
    np.testing.assert_array_equal(spread.labels, alone.labels)
    np.testing.assert_allclose(spread.confidence, alone.confidence, atol=1e-5)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stored", [False, True])
def test_iqmeans_gives_the_result_of_one_machine(workers, tmp_path, stored):
    points = generate(20_000, 200, 16)[0]
    for number, rows in enumerate(np.array_split(points, 3)):
        np.save(tmp_path / f"{number}.npy", rows)
    compute = Compute(scheduler=workers.scheduler.address)
    spread = iqmeans(read_points(tmp_path) if stored else points, 100, compute=compute)
    np.testing.assert_array_equal(spread.labels, iqmeans(points, 100).labels)
    with open_pool(compute) as pool:
        assert pool.sees([tmp_path / "0.npy"])


def test_workers_map_large_arrays_from_a_private_folder(workers, tmp_path):
    large = np.arange(100_000)
    with open_pool(Compute(scheduler=workers.scheduler.address, shared_dir=str(tmp_path))) as pool:
        assert list(pool.map(np.take, (large,), [(5,), (7,)], 2)) == [5, 7]
        (stored,) = tmp_path.glob("*/*.npy")
        assert list(pool.map(attrgetter("base.filename"), (large,), [()], 1)) == [str(stored)]
        assert stored.parent.stat().st_mode & 0o077 == 0
        del large
        assert not stored.exists()


def test_a_folder_that_workers_cannot_see_is_an_error(workers, faces, monkeypatch):
    monkeypatch.setattr(Path, "touch", lambda path: None)
    with pytest.raises(InputError, match=r"cannot see .* shared_dir"):
        build_graph(faces, 5, compute=Compute(scheduler=workers.scheduler.address))


def test_tls(faces, tmp_path):
    security = Security.temporary()
    (tmp_path / "cert.pem").write_text(security.tls_client_cert)
    (tmp_path / "key.pem").write_text(security.tls_client_key)
    files = {
        "tls_ca_file": str(tmp_path / "cert.pem"),
        "tls_cert": str(tmp_path / "cert.pem"),
        "tls_key": str(tmp_path / "key.pem"),
    }
    with LocalCluster(n_workers=1, security=security, **LOCAL) as started:
        address = started.scheduler_address
        assert address.startswith("tls://127.0.0.1")
        graph = build_graph(faces[:500], 5, compute=Compute(scheduler=address, **files))
        with pytest.raises(InputError, match="TLS files"):
            build_graph(faces[:500], 5, compute=Compute(scheduler=address))
        with pytest.raises(InputError, match="not encrypted"):
            build_graph(faces[:500], 5, compute=Compute(scheduler=address.replace("tls:", "tcp:"), **files))
    np.testing.assert_array_equal(graph.ids, build_graph(faces[:500], 5).ids)


def test_losing_every_worker_is_an_error_and_not_a_hang(tmp_path, monkeypatch):
    with LocalCluster(n_workers=1, **LOCAL) as started, open_pool(Compute(scheduler=started.scheduler_address)) as pool:
        monkeypatch.setattr("pairclust.compute.dask_pool.PATIENCE", 0.5)
        started.scale(0)
        started.sync(started._correct_state)
        with pytest.raises(InputError, match="lost its workers"):
            list(pool.map(abs, (), [(-1,)], 1))
