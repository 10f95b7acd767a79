import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from pairclust import InputError, encode_labels
from pairclust.formats import read_for_scoring
from pairclust.formats.labels import read_labels


@given(st.lists(st.integers(-1, 1200), min_size=1))
def test_numbers_get_the_same_codes_as_integers_floats_and_text(labels):
    people = sorted(set(labels) - {-1})
    expected = [people.index(label) if label >= 0 else -1 for label in labels]
    for form in (labels, np.array(labels, float), [f" {label} " for label in labels]):
        assert encode_labels(form).tolist() == expected


def test_text_is_not_taken_for_a_number_or_a_gap():
    assert sorted(encode_labels(["007", "7", "Nan", "Na", "-10"])) == [0, 1, 2, 3, 4]


def test_the_kind_of_space_in_a_name_does_not_matter():
    assert encode_labels(["Bo Li", "Bo\xa0Li", " Bo  Li"]).tolist() == [0, 0, 0]


def test_missing_labels():
    missing = np.array(
        [None, np.nan, "", " ", "-1", "-1.0", "-1.000000000000000000e+00", "(1)", "NULL", "#N/A"], object
    )
    assert set(encode_labels(missing)) == {-1}
    assert encode_labels([2.0, np.nan]).tolist() == [0, -1]


@pytest.mark.parametrize("text", ["4\n-1\n2\n4\n", "\ufeff4\r\n-1\r\n2\r\n4", "\n4 \n-1\n\n 2\n4\n \n"])
def test_one_label_a_line(tmp_path, text):
    (tmp_path / "a.TXT").write_bytes(text.encode())
    assert read_labels(tmp_path / "a.TXT").codes.tolist() == [1, -1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "id,label\n007,Ann\nb,\nc,Bo Li\n",
        "\ufeffID;Label\r\n007;Ann\r\nb;\r\nc;Bo Li",
        "id\tperson\r007\tAnn\rb\tNA\rc\tBo Li\r",
        'Labels\n"Exported, 2 May",\n\nid,label\n007,Ann\n\n,\nb,-1\n  \nc,"Bo Li"\n,\n',
        "sep=;\nName ; Face ID\nAnn ;007\n;b\nBo Li;c\n",
        ',id,note,label\n0,007,"two\nlines",Ann\n1,b,,\n2,c,,Bo Li\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    labels = read_labels(tmp_path / "a.csv")
    assert labels.codes.tolist() == [0, -1, 1]
    assert labels.rows.ids.tolist() == ["007", "b", "c"]


def test_parquet_with_categories_and_gaps(tmp_path):
    table = pa.table({"Label": pa.array(["Ann", None, "Bob"]).dictionary_encode(), "id": [5, 6, 7]})
    parquet.write_table(table, tmp_path / "a.parquet")
    labels = read_labels(tmp_path / "a.parquet")
    assert (labels.codes.tolist(), labels.rows.ids.tolist()) == ([0, -1, 1], [5, 6, 7])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,who\n1,Ann\n", "Call their column one of label"),
        ("a.csv", b"id,label,Label\n1,a,b\n", "two columns are called label"),
        ("a.csv", b"id,label\n1,Ann\n2,Li, Bo\n", "row 2 below the header .* 3 cells, not 2"),
        ("a.csv", b"id,label\n", "no labels"),
        ("a.csv", b"id,label\n1,4\n2,5\nTotal,9\n", "looks like a summary"),
        ("a.csv", "id,label\n1,Zoë\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("a.parquet", b"PAR1", "cannot be read"),
        ("a.txt", b"", "empty"),
        ("a.xlsx", b"PK", "must be one of"),
    ],
)
def test_a_bad_label_file_says_what_to_change(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_labels(tmp_path / name)


def scored(tmp_path, predicted, truth, truth_name="truth.csv"):
    (tmp_path / "found.csv").write_text(predicted)
    (tmp_path / truth_name).write_text(truth)
    return [labels.tolist() for labels in read_for_scoring(tmp_path / "found.csv", tmp_path / truth_name)]


def test_rows_are_matched_by_id(tmp_path):
    assert scored(tmp_path, "id,cluster\na,0\nb,1\nc,1\n", "id,label\nc,x\na,y\n") == [[1, -1, 0], [0, 1, 1]]


def test_rows_are_matched_by_order_without_ids(tmp_path):
    assert scored(tmp_path, "id,cluster\nb,0\na,-1\n", "8\n3\n", "truth.txt") == [[1, 0], [0, -1]]


def test_one_table_can_hold_both_sides(tmp_path):
    table = "cluster,label\n0,b\n1,a\n"
    assert scored(tmp_path, table, table) == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("predicted", "truth", "message"),
    [
        ("id,cluster\n007,0\n", "id,label\n7,x\n", "truth.csv: 1 of its ids are not in .*found.csv, such as '7'"),
        ("id,cluster\na,0\na,1\n", "id,label\na,x\n", "found.csv: the id 'a' stands in more than one row"),
        ("id,cluster\n0,0\n1,1\n", "label\nx\n", "truth.csv: there are 1 labels for the 2 faces"),
        ("id,cluster\n1,0\n0,1\n", "label\nx\ny\n", "found.csv: its ids are row numbers out of order"),
    ],
)
def test_rows_that_cannot_be_matched(tmp_path, predicted, truth, message):
    with pytest.raises(InputError, match=message):
        scored(tmp_path, predicted, truth)
