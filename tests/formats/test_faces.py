import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairclust import InputError, read_faces
from pairclust.formats import read_labelled_faces


def rows(faces=12, dim=8, unit=False):
    values = np.random.default_rng(0).normal(size=(faces, dim)).astype(np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True) if unit else values


def save_meta(path, labels):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{label}\n" for label in labels))


def test_npy_is_mapped_and_read_only(tmp_path):
    np.save(tmp_path / "a.npy", rows().astype(np.float16))
    faces = read_faces(tmp_path / "a.npy")
    assert isinstance(faces.embeddings, np.memmap)
    assert not faces.embeddings.flags.writeable
    assert np.array_equal(faces.embeddings, rows().astype(np.float16))
    assert (faces.ids, faces.labels, faces.photos, faces.labelled) == (None, None, None, False)


def test_npz_columns_may_be_text(tmp_path):
    ids = np.array([b"007", b"7", "é".encode()])
    np.savez(tmp_path / "a.npz", Embeddings=rows(3), ids=ids, labels=[["Nan"], [""], ["Nan"]], photos=["q", "p", "q"])
    faces = read_faces(tmp_path / "a.npz")
    assert faces.ids.tolist() == ["007", "7", "é"]
    assert faces.labels.tolist() == [0, -1, 0]
    assert faces.photos.tolist() == [1, 0, 1]


def test_a_label_table_is_matched_by_id_and_may_omit_faces(tmp_path):
    np.savez(tmp_path / "a.npz", embeddings=rows(3), ids=[30, 10, 20], labels=[5, 5, 5])
    (tmp_path / "who.csv").write_text("id,name\n20,Ann\n30,Bob\n")
    faces = read_faces(tmp_path / "a.npz", tmp_path / "who.csv")
    assert faces.labels.tolist() == [1, -1, 0]
    assert faces.sources == (tmp_path / "a.npz", tmp_path / "who.csv")


def test_options_name_the_columns_of_a_label_file(tmp_path):
    np.savez(tmp_path / "a.npz", embeddings=rows(2), ids=["a", "b"])
    (tmp_path / "a.csv").write_text('key,at,v\na,p,"[1,2]"\nb,q,"[2,1]"\n')
    for name, header in (("a.npz", "key"), ("a.csv", "id")):
        (tmp_path / "who.csv").write_text(f"{header},who\nb,007\na,7\n")
        faces = read_faces(
            tmp_path / name, tmp_path / "who.csv", id_column="key", label_column="who", photo_column="at"
        )
        assert faces.names[faces.labels].tolist() == ["7", "007"]


@pytest.mark.parametrize("meta", ["features/part.meta", "labels/part.meta"])
@pytest.mark.parametrize("dim", [256, 512])
def test_bin_takes_its_dimension_from_the_labels(tmp_path, meta, dim):
    (tmp_path / "features").mkdir()
    rows(6, dim).tofile(tmp_path / "features/part.bin")
    save_meta(tmp_path / meta, [3, 3, -1, 9, 9, 9])
    faces = read_faces(tmp_path / "features/part.bin")
    assert np.array_equal(faces.embeddings, rows(6, dim))
    assert faces.labels.tolist() == [0, 0, -1, 1, 1, 1]


@given(faces=st.integers(20, 80), dim=st.sampled_from([16, 128, 255, 256, 512]))
def test_normalised_bin_shows_its_own_dimension(tmp_path_factory, faces, dim):
    path = tmp_path_factory.mktemp("bin") / "a.bin"
    rows(faces, dim, unit=True).tofile(path)
    assert read_faces(path).embeddings.shape == (faces, dim)


@pytest.mark.parametrize("unit", [False, True])
def test_512_dimensions_are_never_taken_for_256(tmp_path, unit):
    rows(20, 512, unit).tofile(tmp_path / "a.bin")
    if not unit:
        save_meta(tmp_path / "a.meta", range(20))
    with pytest.raises(InputError, match="Use --dim 512" if unit else "20 labels for the 40 faces"):
        read_faces(tmp_path / "a.bin", dim=256)


def test_bin_without_a_clue_asks_for_the_dimension(tmp_path):
    rows().tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="--dim"):
        read_faces(tmp_path / "a.bin")
    assert np.array_equal(read_faces(tmp_path / "a.bin", dim=8).embeddings, rows())


def test_a_meta_of_minus_ones_is_no_labels(tmp_path):
    rows().tofile(tmp_path / "a.bin")
    save_meta(tmp_path / "a.meta", [-1] * 12)
    with pytest.raises(InputError, match=r"a\.meta: no face has a label"):
        read_labelled_faces(tmp_path / "a.bin")


@given(name=st.sampled_from(["a.npy", "a.npz", "a.bin"]), kept=st.floats(0, 0.99))
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path_factory, name, kept):
    folder = tmp_path_factory.mktemp("cut")
    values = rows(101, 32, unit=True)
    np.save(folder / "a.npy", values)
    np.savez_compressed(folder / "a.npz", embeddings=values)
    values.tofile(folder / "a.bin")
    save_meta(folder / "a.meta", range(101))
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=name):
        read_faces(folder / name)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": [1], "b": [2]}, r"none of its arrays \(a, b\) is a matrix"),
        ({"embeddings": rows()[0]}, r"shape \(8,\)"),
        ({"embeddings": rows()[:0]}, r"shape \(0, 8\)"),
        ({"embeddings": rows(), "labels": [1, 2]}, "2 labels for 12 faces"),
        ({"embeddings": rows(), "photos": np.zeros((12, 2))}, "photos must be one number or text a face"),
        ({"embeddings": rows(2), "ids": np.array(["a", "b"], object)}, r"ids holds pickled.*astype\(str\)"),
    ],
)
def test_a_bad_npz_says_what_to_change(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=rf"a\.npz: .*{message}"):
        read_faces(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "message"), [("a.pkl", "write_faces"), ("a.npy", "another format"), ("a.npz", "another format")]
)
def test_pickles_are_refused_under_any_name(tmp_path, name, message):
    (tmp_path / name).write_bytes(pickle.dumps(rows()))
    with pytest.raises(InputError, match=message):
        read_faces(tmp_path / name)


def as_fvecs(values):
    return np.column_stack([np.full(len(values), values.shape[1], "<i4").view("<f4"), values]).tobytes()


def test_fvecs_is_mapped(tmp_path):
    (tmp_path / "a.fvecs").write_bytes(as_fvecs(rows()))
    embeddings = read_faces(tmp_path / "a.fvecs").embeddings
    assert isinstance(embeddings, np.memmap)
    assert np.array_equal(embeddings, rows())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_fvecs(rows())[:-8], "ends inside row 11"),
        (as_fvecs(rows()) + as_fvecs(rows(9, 4)), "row 12 has 4 dimensions, and row 0 has 8"),
        (rows().tobytes(), "is not .fvecs"),
    ],
    ids=["cut", "mixed", "bare"],
)
def test_a_bad_fvecs_file(tmp_path, content, message):
    (tmp_path / "a.fvecs").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_faces(tmp_path / "a.fvecs")


@pytest.mark.parametrize("ids", [[5, 6, 5], ["5", "6", " 5"]])
def test_a_repeated_id_is_refused(tmp_path, ids):
    np.savez(tmp_path / "a.npz", embeddings=rows(3), ids=ids)
    with pytest.raises(InputError, match=r"the id '5' stands in more than one row \(0 and 2"):
        read_faces(tmp_path / "a.npz")
