import numpy as np
import pandas as pd
import pytest

from pairclust import InputError, Reading, read_faces, read_points
from tests.formats.samples import random_rows


@pytest.mark.parametrize(
    "write",
    [
        lambda rows, path: pd.DataFrame(rows).to_csv(path),
        lambda rows, path: pd.DataFrame(rows).to_csv(path, index=False),
        lambda rows, path: pd.DataFrame(rows).to_csv(path, header=False),
        lambda rows, path: pd.DataFrame(rows).to_csv(path, header=False, index=False, sep=";", decimal=","),
        lambda rows, path: pd.DataFrame(rows, index=np.arange(len(rows))[::-1] * 3).reset_index().to_csv(path),
        lambda rows, path: pd.DataFrame({"v": rows.tolist()}).to_csv(path, index=False),
        lambda rows, path: pd.DataFrame({"v": rows.tolist()}).to_csv(path, header=False),
        lambda rows, path: np.savetxt(path, rows),
        lambda rows, path: np.savetxt(path, rows, delimiter=","),
        lambda rows, path: path.write_text("".join(f"{row}\n" for row in rows.tolist()) + "(30 rows)\n"),
    ],
)
@pytest.mark.parametrize("unit", [False, True])
def test_an_index_is_neither_a_dimension_nor_an_id(tmp_path, write, unit):
    write(random_rows(unit=unit), tmp_path / "a.csv")
    faces = read_faces(tmp_path / "a.csv")
    assert np.array_equal(faces.embeddings, random_rows(unit=unit))
    assert (faces.ids, faces.gaps) == (None, None)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "unit"),
    [
        ([np.arange(30) % 4], [], False),
        ([np.arange(30) * 7 + 1000], [np.arange(30) % 4], False),
        ([], [np.linspace(0.9, 0.7, 30)], True),
        (list(100 + 50 * random_rows(4, 30)), [], False),
    ],
    ids=["label", "id and label", "score", "box"],
)
def test_an_unnamed_column_of_something_else_needs_the_option(tmp_path, before, after, unit, header):
    rows = random_rows(unit=unit)
    pd.DataFrame(np.column_stack([*before, rows, *after])).to_csv(tmp_path / "a.csv", index=False, header=header)
    first = len(before) + (not header)
    with pytest.raises(InputError, match=f"--embedding-columns {first}:{first + 19} to leave out"):
        read_faces(tmp_path / "a.csv")
    assert np.array_equal(read_faces(tmp_path / "a.csv", embedding_columns=f"{first}:{first + 19}").embeddings, rows)


def test_quantised_embeddings_and_dead_dimensions_are_dimensions(tmp_path):
    for rows in ((random_rows() * 40).astype(np.int8), np.pad(random_rows(), ((0, 0), (1, 1)))):
        np.savetxt(tmp_path / "a.csv", rows, "%s", ",")
        assert np.array_equal(read_faces(tmp_path / "a.csv").embeddings, rows)


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize(
    ("name", "write", "columns"),
    [
        ("a.txt", lambda rows, path: np.savetxt(path, rows), "1:20"),
        ("a.txt", lambda rows, path: np.savetxt(path, rows, "%16.9g"), "1:20"),
        ("a.csv", lambda rows, path: pd.DataFrame(rows).add_prefix("V").to_csv(path), "V0:V19"),
        ("a.parquet", lambda rows, path: pd.DataFrame(rows).to_parquet(path), "0:19"),
    ],
)
def test_a_label_is_noticed_although_the_first_person_fills_the_top(tmp_path, name, write, columns, unit):
    rows = random_rows(300, unit=unit)
    write(np.column_stack([rows, np.arange(300) // 250]), tmp_path / name)
    with pytest.raises(InputError, match=f"--embedding-columns {columns} to leave out"):
        read_faces(tmp_path / name)
    assert np.array_equal(read_faces(tmp_path / name, embedding_columns=columns).embeddings, rows)


def test_a_label_between_the_dimensions(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.insert(random_rows(), 10, np.arange(30) % 3, axis=1), delimiter=",")
    with pytest.raises(InputError, match="only 10 adjacent columns"):
        read_faces(tmp_path / "a.csv")
    faces = read_faces(tmp_path / "a.csv", label_column="11")
    assert np.array_equal(faces.embeddings, random_rows())
    assert faces.labels.tolist() == [0, 1, 2] * 10


@pytest.mark.parametrize("options", [{}, {"header": False}, {"header": False, "sep": " "}])
def test_an_index_of_codes_is_kept_although_it_counts_the_rows(tmp_path, options):
    ids = [f"{row:03}" for row in range(300)]
    pd.DataFrame(random_rows(300), ids).to_csv(tmp_path / "a.csv", **options)
    faces = read_faces(tmp_path / "a.csv")
    assert np.array_equal(faces.embeddings, random_rows(300))
    assert faces.ids.tolist() == ids


def test_the_header_is_found_above_many_rows_with_no_embedding(tmp_path):
    pd.DataFrame(np.vstack([np.full((250, 20), np.nan), random_rows()])).to_csv(tmp_path / "a.csv")
    faces = read_faces(tmp_path / "a.csv")
    assert np.array_equal(faces.embeddings, random_rows())
    assert faces.rows.tolist() == list(range(250, 280))


@pytest.mark.parametrize("index", [False, True])
def test_the_header_of_a_second_file_is_not_a_face(tmp_path, index):
    (tmp_path / "a.csv").write_text(2 * pd.DataFrame(random_rows()).to_csv(index=index))
    assert np.array_equal(read_faces(tmp_path / "a.csv").embeddings, np.tile(random_rows(), (2, 1)))


@pytest.mark.parametrize("ids", [pd.RangeIndex(10**10, 10**10 + 30), np.arange(30.0) + 10**10])
def test_whole_numbers_stay_whole_however_pandas_stores_them(tmp_path, ids):
    pd.DataFrame(random_rows(), pd.Index(ids, name="id")).to_parquet(tmp_path / "a.parquet")
    assert read_faces(tmp_path / "a.parquet").ids.astype(str).tolist() == [str(10**10 + row) for row in range(30)]


@pytest.mark.parametrize(("before", "after", "remedy"), [(1, 0, "2:33"), (0, 1, "1:32"), (2, 5, "3:34")])
def test_ids_and_labels_stacked_into_an_array_are_not_taken_for_dimensions(tmp_path, before, after, remedy):
    x, numbers = np.random.default_rng(0).normal(size=(50, 32)), np.arange(50)
    np.save(path := tmp_path / "faces.npy", np.column_stack([*[numbers] * before, x, *[numbers % 7] * after]))
    with pytest.raises(InputError, match=f"--embedding-columns {remedy} "):
        read_faces(path)
    np.testing.assert_array_equal(read_faces(path, embedding_columns=remedy).embeddings, x)
    np.testing.assert_array_equal(read_points(path, reading=Reading(embedding_columns=remedy)).shards[0][:], x)
    for plain in x, (9 * x).round(), np.column_stack([x, np.zeros(50)]):
        np.save(path := tmp_path / "plain.npy", plain)
        assert read_faces(path).embeddings.shape == plain.shape
