import csv
import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import pairclust
from pairclust import (
    Compute,
    InputError,
    IQMeans,
    Library,
    Linking,
    Mining,
    PairClust,
    Search,
    Training,
    read_faces,
    write_clusters,
)
from pairclust.cli import app, bars, main
from tests.formats.samples import WRITERS

QUICKLY = ["--method", "paper", "--epochs", "10"]


@pytest.fixture(scope="module")
def model(small_sets, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["train", str(small_sets / "train.npz"), "-o", str(path), *QUICKLY])
    return path


@pytest.fixture
def faces(small_sets):
    return pairclust.read_faces(small_sets / "test.npz")


def column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def modules_loaded_by(*words):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import pairclust.__main__"
    done = subprocess.run([sys.executable, "-c", script, *map(str, words)], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_train_cluster_evaluate(command, model, small_sets, faces, tmp_path):
    done = command("cluster", small_sets / "test.npz", "-o", "out.csv", "--model", model)
    assert (done.code, "recall@10" in done.out) == (0, True)
    assert column(tmp_path / "out.csv", "id") == faces.ids.tolist()
    labels = pairclust.cluster(faces.embeddings, pairclust.read_model(model)).labels
    assert column(tmp_path / "out.csv", "cluster") == list(map(str, labels))
    scores = json.loads(command("evaluate", "out.csv", small_sets / "test.npz", "--json").out)
    assert scores == pytest.approx(pairclust.evaluate(faces.labels, labels))


def test_no_model_and_no_options(command, small_sets):
    assert command("cluster", small_sets / "test.npz", "-o", "out.parquet").code == 0
    assert json.loads(command("evaluate", "out.parquet", small_sets / "test.npz", "--json").out)["bcubed_f"] > 0.6


def test_every_input_format_gives_the_same_clusters(command, faces, tmp_path):
    rows, folder = faces.embeddings.astype(np.float32), tmp_path / "inputs"
    folder.mkdir()
    for name, write in WRITERS.items():
        write(pd.DataFrame({"id": faces.ids, "label": faces.labels}), list(rows), folder / name)
    np.save(folder / "a.npy", rows.astype(np.float64))
    np.savez(folder / "a.npz", embeddings=rows)
    np.savetxt(folder / "a.txt", rows)
    rows.tofile(folder / "a.bin")
    np.insert(rows.view("<i4"), 0, rows.shape[1], axis=1).tofile(folder / "a.fvecs")
    expected = list(map(str, pairclust.cluster(rows).labels))
    for source in folder.iterdir():
        assert command("cluster", source, "-o", "out.csv", "--dim", rows.shape[1]).code == 0, source.name
        assert column(tmp_path / "out.csv", "cluster") == expected, source.name


def test_rows_with_no_embedding_come_out_as_minus_one_and_are_matched_by_id(command, faces, tmp_path, caplog):
    frame = pd.DataFrame({"id": [f"{row:04}" for row in range(len(faces))], "label": faces.labels})
    WRITERS["nested.csv"](frame, [None, *faces.embeddings[1:]], tmp_path / "a.csv")
    assert command("cluster", "a.csv", "-o", "out.csv").code == 0
    assert "no embedding in 1 of" in caplog.text
    labels = np.append(-1, pairclust.cluster(faces.embeddings[1:]).labels)
    assert column(tmp_path / "out.csv", "id") == frame["id"].tolist()
    assert column(tmp_path / "out.csv", "cluster") == list(map(str, labels))
    frame[::-1].to_json("truth.jsonl", orient="records", lines=True)
    done = command("evaluate", "out.csv", "truth.jsonl", "--json")
    assert json.loads(done.out) == pytest.approx(pairclust.evaluate(faces.labels, labels))
    assert "1 of the scored faces have cluster -1" in done.err
    assert command("knn", "a.csv", "-o", "graph.npz").code == 0
    assert command("cluster", "a.csv", "-o", "again.csv", "--graph", "graph.npz").code == 0
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "out.csv").read_text()


def test_a_cached_graph_takes_the_place_of_the_search(command, small_sets, faces, monkeypatch):
    expected = pairclust.cluster(faces.embeddings).labels
    ids, similarities, _ = pairclust.build_graph(faces.embeddings, 79)
    with_self = [np.insert(ids, 0, range(len(ids)), axis=1), np.insert(1 - similarities, 0, 0, axis=1)]
    np.savez_compressed("faiss_k_80.npz", data=np.stack(with_self, axis=1))
    monkeypatch.setattr("pairclust.link.clustering.graph_of", None)
    assert command("cluster", small_sets / "test.npz", "--graph", "faiss_k_80.npz", "-o", "pred_labels.txt").code == 0
    assert np.array_equal(np.loadtxt("pred_labels.txt", int), expected)


def test_a_label_file_trains_the_same_model_as_labels_in_the_input(command, model, small_sets, tmp_path):
    with np.load(small_sets / "train.npz") as arrays:
        np.save("a.npy", arrays["embeddings"])
        np.savetxt("names.txt", arrays["labels"], "%s")
    done = command("train", "a.npy", "--labels", "names.txt", "-o", "again", *QUICKLY)
    assert "pair_accuracy" in done.out
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_min_size_reaches_the_library(command, model, small_sets, tmp_path):
    command("cluster", small_sets / "test.npz", "-o", "out.txt", "--model", model, "--min-size", 3)
    labels = np.loadtxt(tmp_path / "out.txt", int)
    assert labels.min() == -1
    assert np.unique(labels[labels >= 0], return_counts=True)[1].min() >= 3


@pytest.mark.parametrize("rows", [[0], [0, 1, 2], [0, 0, 0, 0]], ids=["one face", "fewer than k", "duplicates"])
def test_tiny_inputs(command, model, faces, tmp_path, rows):
    np.save("a.npy", faces.embeddings[rows])
    assert command("cluster", "a.npy", "-o", "out.csv", "--model", model).code == 0
    assert column(tmp_path / "out.csv", "id") == list(map(str, range(len(rows))))
    assert len(set(column(tmp_path / "out.csv", "cluster"))) <= len(set(rows))


def test_knn(command, small_sets, faces):
    assert command("knn", small_sets / "test.npz", "-k", 7, "-o", "graph.npz", "--threads", 1).code == 0
    expected = pairclust.build_graph(faces.embeddings, 7)
    with np.load("graph.npz") as graph:
        assert np.array_equal(graph["ids"], expected.ids)
        assert np.array_equal(graph["similarities"], expected.similarities)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cluster nan.npy -o out.csv --model MODEL", "nan.npy: row 3"),
        ("knn zero.npy -o out.npz", "zero.npy: row 3"),
        ("cluster wide.npy -o out.csv --model MODEL", "wide.npy: 64 32"),
        ("cluster missing.npy -o out.csv", "missing.npy: no such file"),
        ("cluster good.npy -o out.csv --model good.npy", "good.npy: model"),
        ("cluster good.npy -o out.csv --model missing", "missing: no such file"),
        ("cluster nan.npy -o nowhere/out.csv", "nowhere does not exist"),
        ("cluster good.npy -o out.csv --min-confidence 2", "between 0 and 1"),
        ("train good.npy -o model", "good.npy: --labels"),
        ("train good.npy -o model --labels short.txt", "short.txt: 2 labels"),
        ("train good.npy -o labels.txt --labels labels.txt", "labels.txt: overwrite"),
        ("evaluate labels.txt short.txt", "short.txt: 2 labels"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_output(command, model, faces, tmp_path, words, message):
    np.save("good.npy", faces.embeddings)
    np.save("wide.npy", np.tile(faces.embeddings, 2))
    for name, value in (("nan", [np.nan, *[1] * 31]), ("zero", 0)):
        np.save(name, np.where(np.arange(len(faces))[:, None] == 3, value, faces.embeddings))
    np.savetxt("labels.txt", faces.labels, "%d")
    np.savetxt("short.txt", [0, 1], "%d")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = command(*(model if word == "MODEL" else word for word in words.split()))
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert all(word in done.err.lower() for word in message.split()), done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("command", "groups"),
    [
        ("cluster", [Linking, Search, Compute]),
        ("train", [Mining, Training, Search, Compute]),
        ("knn", [Search, Compute]),
    ],
)
def test_every_setting_is_an_option_with_help_and_the_same_default(command, groups):
    options = {option.name: option for option in get_command(app).commands[command].params}
    for field in (field for group in groups for field in fields(group)):
        assert options[field.name].help
        assert options[field.name].default == field.default


def test_help_loads_nothing_heavy():
    assert not modules_loaded_by("cluster", "--help") & {"numpy", "numba", "pyarrow", "rich", "tqdm"}


def test_cluster_loads_no_slow_library(small_sets, tmp_path):
    loaded = modules_loaded_by("cluster", small_sets / "test.npz", "-o", tmp_path / "out.csv", "--device", "cpu")
    assert not loaded & {"torch", "sklearn", "pandas", "scipy.sparse", "faiss", "distributed"}


@pytest.mark.parametrize(("quiet_seconds", "shown"), [(0, True), (1e6, False)])
def test_only_long_work_shows_a_bar(capsys, monkeypatch, quiet_seconds, shown):
    monkeypatch.setattr(bars, "QUIET_SECONDS", quiet_seconds)
    assert list(bars.bar(range(3), "searching", 3)) == [0, 1, 2]
    out, err = capsys.readouterr()
    assert (out, "searching" in err) == ("", shown)


@pytest.fixture
def table(command, small_sets):
    """faces.csv, whose first row has no embedding, and the library of it."""
    faces = read_faces(small_sets / "test.npz")
    vectors = ["", *(str(row.tolist()) for row in faces.embeddings[1:60])]
    frame = pd.DataFrame({"id": faces.ids[:60], "label": faces.labels[:60], "embedding": vectors})
    frame.to_csv("faces.csv", index=False)
    Library("lib").add(read_faces("faces.csv"))
    return frame


def test_a_library_is_scored_against_the_table_that_it_came_from(command, table, caplog):
    Library("lib").forget(face=table.id[1])
    assert command("library", "export", "lib", "-o", "lib.csv").code == 0
    table[2:].to_csv("rest.csv", index=False)
    scores = json.loads(command("evaluate", "lib", "faces.csv", "--json").out)
    assert scores["faces"] == 58 and scores == json.loads(command("evaluate", "lib.csv", "rest.csv", "--json").out)
    assert "2 of its ids are not in lib" in caplog.text
    assert command("report", "lib", "--labels", "faces.csv", "-o", "lib.html").code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate lib others.csv", "60 of its ids are not in lib"),
        ("evaluate arrays faces.csv", "not a library"),
        ("report arrays/faces.npy -o out.html", "what `pairclust cluster` wrote"),
        ("report unlabelled.csv -o out.html", "run `pairclust cluster` first"),
        ("iqmeans lib -k 2 -o out.npz", "this is a library"),
    ],
)
def test_the_wrong_kind_of_input_is_named(command, table, words, message):
    Path("arrays").mkdir()
    np.save("arrays/faces.npy", np.eye(4))
    table.assign(id="other " + table.id).to_csv("others.csv", index=False)
    table.drop(columns="label").to_csv("unlabelled.csv", index=False)
    done = command(*words.split())
    assert done.code == 1 and message in done.err


@pytest.mark.parametrize(("estimator", "reader"), [(PairClust(), "read_faces"), (IQMeans(2), "read_points")])
def test_the_estimators_say_how_to_get_a_matrix(small_sets, estimator, reader):
    path = small_sets / "test.npz"
    for wrong in path, str(path):
        with pytest.raises(InputError, match=reader):
            estimator.fit(wrong)


@pytest.mark.parametrize("kind", [list, pd.Series])
def test_clusters_are_written_from_any_sequences(kind, tmp_path):
    write_clusters(tmp_path / "people.csv", kind([0, 1]), kind([1, 0.5]), kind(["007", "b"]))
    assert (tmp_path / "people.csv").read_text() == 'id,cluster,confidence\n"007",0,1\n"b",1,0.5\n'


@pytest.mark.parametrize(("accuracy", "warned"), [(0.5, True), (0.9, False)])
def test_a_model_that_learnt_nothing_is_pointed_out(command, model, small_sets, monkeypatch, accuracy, warned):
    trained = SimpleNamespace(model=pairclust.read_model(model), scores={"pair_accuracy": accuracy})
    monkeypatch.setattr("pairclust.link.learn", lambda *_: trained)
    done = command("train", small_sets / "train.npz", "-o", "my.model", *QUICKLY)
    assert (done.code, "no better than chance" in done.err) == (0, warned)
