import os

import numpy as np
import pytest
from pyarrow import parquet

from pairclust import Faces, InputError, read_faces, write_clusters
from pairclust.formats import Gaps, Places, read_clusters, saving, with_labels, write_faces

ODD = os.fsdecode(b"caf\xe9 100%20")
PLACES = Places(
    np.array([f"/photos/{ODD}.jpg", '/photos/a,"b"\n.jpg', "/photos/人 %20.jpg"], object),
    np.arange(12, dtype=np.float32).reshape(3, 4) + 0.1,
    np.array([0.9, 0.8, 0.7], np.float32),
)
FACES = Faces(
    np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32),
    ids=np.array(["007", "7", "=1"]),
    labels=np.array([1, -1, 0], np.int32),
    names=np.array(["007", ODD]),
    photos=np.array([0, 1, -1], np.int32),
    photo_ids=np.array(["p  1", ODD]),
    tracks=np.array([0, -1, 0], np.int32),
    track_ids=np.array(["a.mp4#3"]),
    places=PLACES,
    embedder="sface",
    gaps=Gaps(np.array([0, 3]), np.array(["a longer id", "g"])),
)
LABELS, CONFIDENCE = np.array([12, -1, 5]), np.array([1, 0.25, 0.5], np.float32)


def assert_same(found, expected):
    for name in vars(expected).keys() - {"sources", "columns"}:
        np.testing.assert_equal(getattr(found, name), getattr(expected, name), name)


@pytest.mark.parametrize("name", ["a.parquet", "a.npz", f"{ODD}.PARQUET"])
@pytest.mark.parametrize("faces", [FACES, Faces(FACES.embeddings), Faces(FACES.embeddings, np.array([9, 2**60, 4]))])
def test_faces_come_back_whole(tmp_path, monkeypatch, name, faces):
    monkeypatch.setattr(saving, "_GROUP", 10)
    write_faces(tmp_path / name, faces)
    assert_same(read_faces(tmp_path / name), faces)


def test_other_tools_can_read_the_parquet_file(tmp_path):
    write_faces(tmp_path / "a.parquet", FACES)
    table = parquet.read_table(tmp_path / "a.parquet").to_pydict()
    assert " ".join(table) == "id label photo track path left top width height score embedding"
    assert table["path"][1] == "file:///photos/caf%E9%20100%2520.jpg"
    assert table["embedding"][:2] == [[], FACES.embeddings[0].tolist()]


def test_relative_paths_start_at_the_table(tmp_path):
    (tmp_path / "a.csv").write_text('path,left,top,width,height,v\nx/p.jpg,1,2,3,4,"[1,2]"\n')
    places = read_faces(tmp_path / "a.csv").places
    assert (places.paths.tolist(), places.boxes.tolist()) == ([str(tmp_path / "x/p.jpg")], [[1, 2, 3, 4]])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_clusters_come_back_with_names_and_places(tmp_path, name):
    names = np.array(["=Person A", None, "007"], object)
    write_clusters(tmp_path / name, LABELS, CONFIDENCE, FACES.ids, gaps=FACES.gaps, names=names, places=PLACES)
    whole = read_clusters(tmp_path / name)
    assert (whole.ids.tolist(), whole.labels.tolist()) == (["a longer id", "007", "7", "g", "=1"], [-1, 12, -1, -1, 5])
    expected = (LABELS, CONFIDENCE, FACES.ids, np.array(["=Person A", "", "007"], object), PLACES)
    np.testing.assert_equal(tuple(read_clusters(tmp_path / name, FACES)), expected)


def test_the_fixed_columns_come_first(tmp_path):
    write_clusters(tmp_path / "a.csv", LABELS, CONFIDENCE, names=np.array(["a", "", "b"]), places=PLACES)
    assert (tmp_path / "a.csv").read_text().startswith("id,cluster,confidence,name,path,left,top,width,height,score\n")


def test_clusters_are_matched_to_faces_by_id_or_order(tmp_path):
    (tmp_path / "a.csv").write_text("id,cluster\n=1,40\n007,3.0\n")
    assert read_clusters(tmp_path / "a.csv", FACES).labels.tolist() == [3, -1, 40]
    write_clusters(tmp_path / "a.txt", LABELS, CONFIDENCE, gaps=FACES.gaps)
    found = read_clusters(tmp_path / "a.txt", FACES)
    assert (found.labels.tolist(), found.confidence, found.names) == (LABELS.tolist(), None, None)
    with pytest.raises(InputError, match="5 labels for the 3 faces"):
        read_clusters(tmp_path / "a.txt", Faces(FACES.embeddings))


def test_clusters_called_by_text_get_codes_and_names(tmp_path):
    (tmp_path / "a.csv").write_text("id,cluster\na,007\nb,7\nc,\n")
    found = read_clusters(tmp_path / "a.csv")
    assert (found.labels.tolist(), found.names.tolist()) == ([1, 0, -1], ["007", "7", ""])


@pytest.mark.parametrize("text", ["label\nx\nB\nA\ny\nB\n", "id,label\n=1,B\ng,y\n7,A\n007,B\n"])
def test_a_label_file_covers_the_gaps_too(tmp_path, text):
    (tmp_path / "who.csv").write_text(text)
    faces = with_labels(FACES, tmp_path / "who.csv")
    assert faces.names[faces.labels].tolist() == ["B", "A", "B"]
