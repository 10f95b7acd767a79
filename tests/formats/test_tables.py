import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairclust import InputError, read_faces
from pairclust.formats import delimited, documents, write_faces
from pairclust.formats.codes import decode_names
from pairclust.formats.gaps import all_ids
from pairclust.formats.labels import read_labels
from tests.formats.samples import WRITERS, random_rows

VECTORS = np.array([[0.5, -0.25, 0.125], [-0.75, 0.375, 1.5], [0.0625, 2.5, -0.875]], np.float32)
IDS = ["007", "7", "b"]


def read(tmp_path, text, name="a.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_faces(tmp_path / name, **options)


WORDS = st.text("07ab é人,;|\"'=[", min_size=1, max_size=4).map(lambda text: f"0{text}z")


@settings(max_examples=20)
@given(ids=st.lists(WORDS, min_size=1, max_size=9, unique=True), dim=st.integers(2, 24), data=st.data())
def test_every_format_gives_the_same_faces(tmp_path_factory, ids, dim, data):
    folder, count = tmp_path_factory.mktemp("formats"), len(ids)
    values = random_rows(count, dim, seed=data.draw(st.integers(0, 99)))
    gaps = sorted(data.draw(st.sets(st.integers(0, count - 1), max_size=count - 1)))
    people = data.draw(st.lists(st.sampled_from(["007", "7", "Person A", ""]), min_size=count, max_size=count))
    photos = data.draw(st.lists(st.sampled_from(["p  1.jpg", "p 1.jpg"]), min_size=count, max_size=count))
    frame = pd.DataFrame({"id": ids, "age": 30, "label": people, "photo": photos, "score": 0.9, "x1": 5, "x2": 9.5})
    for name, write in WRITERS.items():
        write(frame, [None if row in gaps else values[row] for row in range(count)], folder / name)
    for name in ("ours.parquet", "ours.npz"):
        write_faces(folder / name, read_faces(folder / "list.parquet"))
    for path in folder.iterdir():
        faces = read_faces(path)
        assert np.array_equal(faces.embeddings, np.delete(values, gaps, axis=0)), path.name
        assert np.delete(np.arange(count), faces.rows).tolist() == gaps, path.name
        assert all_ids(faces.ids, faces.gaps).tolist() == read_labels(path).rows.ids.tolist() == ids, path.name
        assert decode_names(faces.labels, faces.names).tolist() == np.delete(people, gaps).tolist(), path.name
        assert decode_names(faces.photos, faces.photo_ids).tolist() == np.delete(photos, gaps).tolist(), path.name


PSQL = """\
 faceId | assetId |      embedding
--------+---------+---------------------
 007    | p       | [0.5,-0.25,0.125]
 7      | p       | [-0.75,0.375,1.5]
 b      | q       | [0.0625,2.5,-0.875]
(3 rows)

"""
MYSQL = """\
+-----+---------------------+
| id  | vector              |
+-----+---------------------+
| 007 | [0.5,-0.25,0.125]   |
| 7   | [-0.75,0.375,1.5]   |
| b   | [0.0625,2.5,-0.875] |
+-----+---------------------+
3 rows in set (0.001 sec)
"""


@pytest.mark.parametrize(
    "text",
    [
        PSQL,
        MYSQL,
        "id|v\n007|{0.5,-0.25,0.125}\n7|{-0.75,0.375,1.5}\nb|{0.0625,2.5,-0.875}\n(3 rows)\n",
        "007\tp\t[0.5,-0.25,0.125]\n7\tp\t[-0.75,0.375,1.5]\nb\t\\N\t[0.0625,2.5,-0.875]\n",
        "007,0.5,-0.25,0.125\n7,-0.75,0.375,1.5\nb,0.0625,2.5,-0.875",
        ",0,1,2\n007,0.5,-0.25,0.125\n7,-0.75,0.375,1.5\nb,0.0625,2.5,-0.875\n",
        "Embeddings;;;\r\n2 May;;;\r\n;;;\r\nID;D1;D2;D3\r\n;;;\r\n007;0,5;\u22120,25;0,125\r\n\r\n"
        "7;-0,75;0,375;1,5\r\nb;0,0625;2,5;-0,875\r\n;;;\r\n",
        'My faces, exported\n\nFace ID,V3,V1,V2,\n007,"0,125",.5,-.25,\n7, 1.5,-0.75 ,3.75E-1,\nb,-.875,.0625,+2.5,\n',
        'sep=;\rid;emb\r007;"[0,5; -0,25; 0,125]"\r7;"[-0,75; 0,375; 1,5]"\rb;"[0,0625; 2,5; -0,875]"\r',
        "id, e1, e2, e3\n 007, 0.5, -0.25, 0.125\n 7, -0.75, 0.375, 1.5\n b, 0.0625, 2.5, -0.875\n",
        '```csv\nid,v\n007,"[0.5,-0.25,0.125]"\nid,v\n7,"[-0.75,0.375,1.5]"\nb,"[0.0625,2.5,-0.875]"\n```\n',
        "id,features\n007,0.5 -0.25 0.125\n7,-0.75 0.375 1.5\nb,0.0625 2.5 -0.875\n",
        'id,bbox,v\n007,"[1,2,3,4]","tensor([0.5, -0.25, 0.125])"\n7,,"(-0.75,0.375,1.5)"\nb,,"[.0625,2.5,-.875]"\n',
    ],
)
def test_tables_as_tools_and_people_save_them(tmp_path, text):
    faces = read(tmp_path, text)
    assert (faces.embeddings.tolist(), faces.ids.tolist(), faces.gaps) == (VECTORS.tolist(), IDS, None)


def test_options_name_the_columns(tmp_path):
    text = "id,key,shot,a,b,c\nx,007,p,0.5,-0.25,0.125\nx,7,p,-0.75,0.375,1.5\ny,b,q,0.0625,2.5,-0.875\n"
    faces = read(tmp_path, text, embedding_columns="a:c", id_column="Key", label_column="id", photo_column="shot")
    assert (faces.embeddings.tolist(), faces.ids.tolist()) == (VECTORS.tolist(), IDS)
    assert (faces.labels.tolist(), faces.photos.tolist()) == ([0, 0, 1], [0, 0, 1])
    assert read(tmp_path, text, embedding_columns="a:c", id_column="none").ids is None


@pytest.mark.parametrize(
    ("header", "options", "photos", "tracks"),
    [
        ("video,frame,track_id", {}, ["a#1", "a#1", "b#1", ""], ["a#7", "", "b#7", "b#7"]),
        ("file,Frame Index,track", {}, ["a#1", "a#1", "b#1", ""], ["a#7", "", "b#7", "b#7"]),
        ("note,frame,track", {}, ["1", "1", "1", ""], ["7", "", "7", "7"]),
        ("photo,note,track", {}, ["a", "a", "b", "b"], ["7", "", "7", "7"]),
        ("video,frame,run", {"track_column": "run", "photo_column": "none"}, None, ["a#7", "", "b#7", "b#7"]),
        ("video,note,track", {"track_column": "none"}, None, None),
    ],
)
def test_frames_and_tracks_are_numbered_within_their_video(tmp_path, header, options, photos, tracks):
    rows = [f'{cells},"[1,2]"' for cells in ("a,1,7", "a,1,-1", "b,1,7", "b,,7")]
    faces = read(tmp_path, "\n".join([f"{header},embedding", *rows]), **options)
    for codes, names, expected in (faces.photos, faces.photo_ids, photos), (faces.tracks, faces.track_ids, tracks):
        assert (None if codes is None else decode_names(codes, names).tolist()) == expected


def test_photoprism_faces_are_markers_and_may_be_empty(tmp_path, caplog):
    text = "marker_uid\tfile_uid\tface_id\tembeddings_json\n"
    text += "m1\tf1\tG\t\nm2\tf1\tG\t[[0.5,1]]\nm3\tf2\tG\tNULL\nm4\tf2\t\t[]\n"
    faces = read(tmp_path, text, "a.tsv")
    assert (faces.ids.tolist(), faces.embeddings.tolist(), faces.rows.tolist()) == (["m2"], [[0.5, 1]], [1])
    assert (faces.gaps.rows.tolist(), faces.gaps.ids.tolist()) == ([0, 2, 3], ["m1", "m3", "m4"])
    assert "no embedding in 3 of 4 rows (0, 2, 3," in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n,\n0.5,1.5\n,\n2.5,0.5\n",
        ",\n0.5,1.5\n,\n2.5,0.5\n",
        'a1,\na2,"[0.5,1.5]"\na3,\na4,"[2.5,0.5]"\n',
        'embedding\n""\n"[0.5,1.5]"\n"[nan, nan]"\n"[2.5,0.5]"\n',
    ],
)
def test_rows_with_no_embedding_keep_their_place(tmp_path, text):
    faces = read(tmp_path, text)
    assert (faces.embeddings.tolist(), faces.rows.tolist()) == ([[0.5, 1.5], [2.5, 0.5]], [1, 3])


def test_json_lines_may_differ_in_keys_and_types(tmp_path):
    lines = [{"id": row, "meta": {"label": "no"}, "note": ': [1]", "', "vector": [row + 1, 0.5]} for row in range(300)]
    lines += [{"vector": "[1,2]", "id": "007", "person": "Person A"}, {"id": "2024-05-02"}]
    faces = read(tmp_path, "\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), "a.jsonl")
    assert faces.embeddings.tolist() == [[row + 1, 0.5] for row in range(300)] + [[1, 2]]
    assert (faces.ids[-2:].tolist(), faces.gaps.ids.tolist()) == (["299", "007"], ["2024-05-02"])
    assert (faces.labels[-2:].tolist(), faces.names.tolist()) == ([-1, 0], ["Person A"])
    assert read(tmp_path, "[1, 2]\nnull\n[3, 4]\n", "a.jsonl").rows.tolist() == [0, 2]


@pytest.mark.parametrize("name", ["index.csv", "numpy.csv", "lines.jsonl"])
def test_a_file_of_many_blocks(tmp_path, monkeypatch, name):
    for module in (delimited, documents):
        monkeypatch.setattr(module, "_BLOCK", 2**12)
    rows, frame = random_rows(300), pd.DataFrame({"id": range(300)})
    WRITERS[name](frame, list(rows), tmp_path / name)
    assert np.array_equal(read_faces(tmp_path / name).embeddings, rows)
    rows[250, 3] = 12345.5
    WRITERS[name](frame, list(rows), tmp_path / name)
    text = (tmp_path / name).read_text().replace("12345.5", "1x").replace("1.23455", "1x")
    with pytest.raises(InputError, match=r"row 250 \(counting from 0\) holds '1x|line 251 is not valid JSON"):
        read(tmp_path, text, name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'id,v\na,"[1,2]"\nb,"[1,2]"\na,"[1,2]"\n', r"id 'a' stands in more .*\(0 and 2.*--id-column"),
        ("a.csv", 'id,v\na,"[1,2]"\n,"[1,2]"\n', "row 1 .* has no id"),
        ("a.csv", 'id,v\na,"[1,2]"\nb,"[1,2,3]"\n', "row 1 .* has 3 numbers, and row 0 has 2"),
        ("a.csv", 'id,v\na,"[1,2]"\nb,"[1,2.2', "cut short"),
        ("a.csv", 'id,v\na,\nb,"[1,2]"\nc,"[0,0]"\n', "row 2 .* all zeros"),
        ("a.csv", "id,0,1\na,,\nb,0.5,\n", "row 1 .* NaN"),
        ("a.csv", 'id,v\na,"[[1,2],[3,4]]"\n', "row 0 .* several vectors"),
        ("a.csv", "id,v\na,[1. 2. ... 3.]\n", r"shortened.*tolist"),
        ("a.csv", "id,v\na,1,2\nb,3,4\n", "3 cells, not 2.*quote any text or vector"),
        ("a.csv", "0.5,1.5\n0.5,1.5,2.5\n1.5,2.5,3.5\n", "cells, not"),
        ("a.csv", 'id,old,new\na,"[1,2]","[3,4]"\n', "could be old or new. Choose with --embedding-columns"),
        ("a.csv", "id,age,score\na,30,0.9\n", "--embedding-columns NAME or FIRST:LAST. The columns are id, age, score"),
        ("a.csv", "id,x1,y1,x2,y2\na,1,2,3,4\n", "no column holds vectors"),
        ("a.csv", "id,embedding\na,\n", "no row holds an embedding"),
        ("a.csv", "id,embedding\n", "no row holds an embedding"),
        ("a.csv", "\n\n", "no rows"),
        ("a.csv", "id,0,1\na,0.5,1.5\nb,1.5,0.5\nTotal,2,2\n", "looks like a summary"),
        ("a.txt", ".1 .2 .3 .4 .5\n.1 .2 .3 .4 .5\n.1 .2 .3\n", "row 3 has 3 cells, not 5"),
        ("a.jsonl", '{"v":[1,2]}\n\n{"v":[1,', "line 3 is not valid JSON"),
        ("a.json", '{"names":["a"],"v":[[1,2],[3,4]]}', "lists of different lengths"),
        ("a.json", "[]", "no rows|no column"),
        ("a.parquet", "PAR1", "cannot be read"),
    ],
)
def test_a_bad_table_says_what_to_change(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(tmp_path, text, name)


def test_no_reader_or_writer_imports_pandas(tmp_path):
    for name, write in WRITERS.items():
        write(pd.DataFrame({"id": IDS, "label": ["a", "", "b"]}), [VECTORS[0], None, VECTORS[2]], tmp_path / name)
    script = """
import pathlib, sys
from pairclust import formats
for path in list(pathlib.Path().iterdir()):
    faces = formats.read_faces(path, path)
    formats.write_faces("out.parquet", faces)
    formats.write_clusters("out.csv", faces.labels, faces.embeddings[:, 0], faces.ids, gaps=faces.gaps)
    formats.read_clusters("out.csv", faces)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
