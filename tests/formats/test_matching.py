"""A label goes to its own face, or the files are refused."""

import json

import numpy as np
import pandas as pd
import pytest

from pairclust import InputError, read_faces, write_clusters
from pairclust.formats import read_for_scoring
from pairclust.formats.codes import decode_names
from pairclust.synthetic import generate

X, PEOPLE = generate(120, 10, 64)
NAMES = [f"Person {'ABCDEFGHIJ'[person]}" for person in PEOPLE]
TABLE = pd.DataFrame({"key": [f"img_{row}.jpg" for row in range(120)], "label": NAMES})


@pytest.fixture
def names(tmp_path, monkeypatch):
    """The names that who.csv, or another label file, gives to faces that have these columns."""
    monkeypatch.chdir(tmp_path)

    def read(labels="who.csv", options=None, **columns):
        pd.DataFrame(X).assign(**columns).to_csv("faces.csv", index=False)
        faces = read_faces("faces.csv", labels, **options or {})
        return decode_names(faces.labels, faces.names).tolist()

    return read


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"filename": TABLE["key"]}, {"filename": TABLE["key"]}),
        ({"crop": "/data/aligned/" + TABLE["key"]}, {"picture": TABLE["key"].str.replace("jpg", "png")}),
        ({"id": TABLE["key"]}, {"id": range(120), "file": TABLE["key"]}),
        ({"serial": np.arange(120) * 7 + 3}, {"number": np.arange(120) * 7 + 3}),
        ({"photo": np.arange(120) // 3, "nth": list("abc") * 40},) * 2,
    ],
)
def test_rows_are_matched_by_a_key_of_any_name(names, ours, theirs):
    pd.DataFrame({**theirs, "label": NAMES}).sort_values("label").to_csv("who.csv", index=False)
    assert names(**ours) == NAMES


def test_a_shuffled_index_is_followed_or_not_as_the_faces_show(names):
    TABLE[["label"]].sort_values("label").to_csv("who.csv")
    assert names() == NAMES
    TABLE[["label"]].set_axis(np.random.default_rng(0).permutation(120)).to_csv("who.csv")
    assert names() == NAMES


@pytest.mark.parametrize("columns", [["key", "label"], ["label"]])
def test_a_sorted_table_with_no_shared_key_is_refused(names, columns):
    TABLE.sort_values("label")[columns].to_csv("who.csv", index=False)
    with pytest.raises(InputError, match=r"who\.csv: .*--id-column none"):
        names()
    assert names(options={"id_column": "none"}) == sorted(NAMES)


def test_clusters_are_not_scored_against_a_table_in_another_order(tmp_path):
    write_clusters(tmp_path / "found.csv", PEOPLE, np.ones(120))
    for order, fault in ("label", "sorted by label"), ("key", "nothing to do with"):
        TABLE.sort_values(order).to_csv(tmp_path / "who.csv", index=False)
        with pytest.raises(InputError, match=fault):
            read_for_scoring(tmp_path / "found.csv", tmp_path / "who.csv")


def test_a_folder_a_person_may_list_its_files_in_any_order(tmp_path):
    table = TABLE.sample(frac=1, random_state=0).sort_values("label")
    table.to_csv(tmp_path / "who.csv", index=False)
    np.save(tmp_path / "faces.npy", X[table.index])
    faces = read_faces(tmp_path / "faces.npy", tmp_path / "who.csv")
    assert faces.names[faces.labels].tolist() == sorted(NAMES)


def test_a_key_that_repeats_must_agree_with_the_order(names):
    table = TABLE.assign(key=[f"{row // 2}.jpg" for row in range(120)])
    table.to_csv("who.csv", index=False)
    assert names(photo=table["key"]) == NAMES
    table.sort_values("label").to_csv("who.csv", index=False)
    with pytest.raises(InputError, match="several rows share such values"):
        names(photo=table["key"])


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.csv", "{0},{1}"),
        ("a.csv", "{1};{0}"),
        ("a.tsv", "{0}\t{1}"),
        ("a.txt", "{0} {1}"),
        ("a.txt", "{0},{1}"),
        ("a.txt", "{1} {0}"),
    ],
)
def test_label_tables_with_no_header(names, tmp_path, name, line):
    for table, columns in (TABLE, {}), (TABLE.sort_values("label"), {"file": TABLE["key"]}):
        (tmp_path / name).write_text("".join(f"{line.format(*row)}\n" for row in table.to_numpy()))
        assert names(name, **columns) == NAMES


@pytest.mark.parametrize("document", [NAMES, dict(TABLE.to_numpy()[::-1]), TABLE.to_dict("list")])
def test_labels_as_json(names, tmp_path, document):
    (tmp_path / "who.json").write_text(json.dumps(document))
    assert names("who.json", file=TABLE["key"]) == NAMES


def test_full_names_are_not_an_id_and_a_label_unless_the_faces_have_those_ids(names, tmp_path):
    firsts = ["".join(chr(97 + int(digit)) for digit in str(row)).title() for row in range(120)]
    lines = [f"{first} {name[-1]}son" for first, name in zip(firsts, NAMES, strict=True)]
    (tmp_path / "who.txt").write_text("\n".join(lines))
    assert names("who.txt") == lines
    assert names("who.txt", id=firsts[::-1]) == [line.split()[1] for line in lines[::-1]]


def test_a_key_of_any_name_tells_spacing_and_a_summary_from_a_face(names, tmp_path):
    (tmp_path / "who.csv").write_text(TABLE[::-1].to_csv(index=False) + ",\n,\n")
    assert names(file=TABLE["key"]) == NAMES
    with pytest.raises(InputError, match="looks like a summary"):
        names(None, file=[*TABLE["key"][1:], "Total"])
