import numpy as np
import pandas as pd
import pytest

import pairclust
from pairclust.formats.points import read_points
from pairclust.iqmeans import iqmeans


@pytest.fixture
def run(command):
    def run(*words):
        code, out, err = command("iqmeans", *words)
        return code, out + err

    return run


@pytest.fixture(scope="module")
def known(mixture):
    points, truth = mixture(8, 16, 1200)
    return points, truth, pairclust.IQMeans(8).fit(points)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shards").mkdir()
    return tmp_path / "shards"


SAVERS = {
    ".NPY": lambda file, rows: np.save(file, rows),
    ".npz": lambda file, rows: np.savez(file, embeddings=rows),
    ".parquet": lambda file, rows: pd.DataFrame({"embedding": list(rows)}).to_parquet(file),
}


def test_the_command_and_the_estimator_agree(run, known):
    points, truth, fitted = known
    np.savez("in.npz", embeddings=points, labels=truth)
    code, said = run("in.npz", "-k", 8, "-o", "out.npz")
    assert code == 0 and "purity      1.0000" in said
    with np.load("out.npz") as out:
        np.testing.assert_array_equal(out["labels"], fitted.labels_)
        np.testing.assert_array_equal(out["centroids"], fitted.cluster_centers_)
    assert run("in.npz", "-k", 40, "-o", "out.npz", "--dynamic", "--refine", 0)[0] == 0
    assert np.load("out.npz")["centroids"].shape == (8, 16)


@pytest.mark.parametrize("suffix", SAVERS)
def test_a_folder_gives_the_result_of_one_file(run, known, folder, suffix):
    points, truth, fitted = known
    for number, rows in enumerate(np.array_split(points, 12)):
        with (folder / f"Part-{number}{suffix}").open("wb") as file:
            SAVERS[suffix](file, rows)
    if suffix != ".npz":
        with (folder / f"part-99{suffix}").open("wb") as file:
            SAVERS[suffix](file, points[:0])
    for stray in "_SUCCESS", "README.txt", "about.json", f"._Part-0{suffix}":
        (folder / stray).write_text("not a shard")
    np.save(folder / "labels.npy", truth)
    code, said = run(folder, "-k", 8, "-o", "out.npz", "--labels", folder / "labels.npy")
    assert code == 0 and "purity      1.0000" in said
    np.testing.assert_array_equal(np.load("out.npz")["labels"], fitted.labels_)
    np.testing.assert_array_equal(fitted.predict(pairclust.read_points(folder)), fitted.labels_)


def test_rows_without_a_vector_get_minus_one(run, known, folder):
    points, _, fitted = known
    for number, rows in enumerate(np.array_split(points, 2)):
        pd.DataFrame({"embedding": [None, *rows]}).to_parquet(folder / f"{number}.parquet")
    assert run(folder, "-k", 8, "-o", "out.npz")[0] == 0
    np.testing.assert_array_equal(np.load("out.npz")["labels"], np.insert(fitted.labels_, [0, 600], -1))


@pytest.mark.parametrize(
    ("files", "out", "message"),
    [
        ({}, "out.npz", "holds no shard"),
        ({"a.npy": np.eye(3), "b.npy": np.eye(4)}, "out.npz", "a.npy has 3 dimensions, and b.npy has 4"),
        ({"a.npy": np.eye(3), "b.npz": np.eye(3)}, "out.npz", "holds .npy and .npz files"),
        ({"a.npy": np.eye(3), "b.npy": np.diag([1, np.nan, 1])}, "out.npz", "row 1 (counting from 0) of"),
        ({"a.npy": np.eye(3), "b.parquet": np.eye(3)}, "out.npz", "holds .npy and .parquet files"),
        ({"b.parquet": np.eye(3)}, "out.npz", "b.parquet"),
        ({"a.npy": np.eye(3)}, "shards/out.npz", "would be taken for one"),
    ],
)
def test_a_bad_folder_gets_one_message(run, folder, tmp_path, files, out, message):
    for name, rows in files.items():
        with (folder / name).open("wb") as file:
            np.save(file, rows)
    code, said = run(folder, "-k", 2, "-o", out)
    assert code == 1 and message in said and said.count("\n") == 1
    assert not (tmp_path / out).exists()


def test_a_shard_that_changes_is_noticed(folder):
    np.save(folder / "a.npy", np.eye(4))
    np.save(folder / "b.npy", np.eye(4))
    points = read_points(folder)
    np.save(folder / "b.npy", np.eye(4)[:3])
    with pytest.raises(pairclust.InputError, match="changed while it was being read"):
        iqmeans(points, 2)
