import csv
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from pairclust import Graph, InputError, write_clusters
from pairclust.formats import check_output, read_graph, whole_file, write_graph
from pairclust.formats.labels import PREDICTED_COLUMNS, read_labels

LABELS, CONFIDENCE = np.array([0, -1, 0], np.int32), np.array([1, 0.25, 0.98761], np.float32)


def test_the_three_formats(tmp_path):
    for suffix in ("csv", "txt", "parquet"):
        write_clusters(tmp_path / f"a.{suffix}", LABELS, CONFIDENCE)
    assert (tmp_path / "a.csv").read_text() == "id,cluster,confidence\n0,0,1\n1,-1,0.25\n2,0,0.9876\n"
    assert (tmp_path / "a.txt").read_text() == "0\n-1\n0\n"
    columns = parquet.read_table(tmp_path / "a.parquet").to_pydict()
    assert columns == {"id": [0, 1, 2], "cluster": [0, -1, 0], "confidence": [1, 0.25, 0.9876]}


@given(
    ids=st.lists(st.text("=+-@'\",;\t\r\n 07é人", max_size=5), min_size=1, max_size=8),
    suffix=st.sampled_from([".csv", ".parquet"]),
)
def test_any_text_id_comes_back_unchanged(tmp_path_factory, ids, suffix):
    path = tmp_path_factory.mktemp("ids") / f"a{suffix}"
    write_clusters(path, np.arange(len(ids)), np.ones(len(ids)), np.array(ids))
    labels = read_labels(path, PREDICTED_COLUMNS)
    assert labels.rows.ids.tolist() == ids
    assert labels.codes.tolist() == list(range(len(ids)))


def test_no_id_becomes_a_spreadsheet_formula(tmp_path):
    write_clusters(tmp_path / "a.csv", LABELS, CONFIDENCE, np.array(["=1+1", "@me", "a=b"]))
    with (tmp_path / "a.csv").open(newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["'=1+1", "'@me", "a=b"]


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    write_clusters(tmp_path / "a.csv", LABELS, CONFIDENCE)
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "overwrite an input"),
        ("link.csv", "overwrite an input"),
        ("missing/out.csv", "does not exist"),
        ("out.xlsx", r"one of \.csv"),
        (".", "not a regular file"),
    ],
)
def test_outputs_that_are_refused(tmp_path, name, message):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to("in.csv")
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [None, tmp_path / "in.csv"], [".csv"])


def test_a_graph_comes_back_and_a_cut_one_is_refused(tmp_path):
    graph = Graph(np.array([[2], [0], [1]], np.int32), np.array([[0.5], [0.25], [1]], np.float32), 0.995)
    write_graph(tmp_path / "a.npz", graph)
    np.testing.assert_equal(tuple(read_graph(tmp_path / "a.npz")), tuple(graph))
    write_graph(tmp_path / "a.npz", Graph(graph.ids[:2], graph.similarities[:2], 1.0))
    with pytest.raises(InputError, match="cut short"):
        read_graph(tmp_path / "a.npz")


WRITER = """
import sys, time
from pairclust.cli.shell import unwinding_on_termination
from pairclust.formats import whole_file
with unwinding_on_termination(), whole_file(sys.argv[1]) as file:
    file.write(bytes(10**6))
    print(flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize(("stop", "drafts"), [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_a_draft_lasts_only_as_long_as_its_writer_or_until_the_next_write(tmp_path, stop, drafts):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "a.csv"], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write_clusters(tmp_path / "b.csv", LABELS, CONFIDENCE)
        living = len(list(tmp_path.glob(".*")))
        writer.send_signal(stop)
    assert (living, len(list(tmp_path.glob(".*")))) == (1, drafts)
    write_clusters(tmp_path / "b.csv", LABELS, CONFIDENCE)
    assert [path.name for path in tmp_path.iterdir()] == ["b.csv"]
