"""The same numbers get the same answer whatever holds them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from pairclust import InputError, read_faces
from pairclust.formats import as_faces
from pairclust.synthetic import generate
from tests.formats.samples import WRITERS

EXTRAS = {
    "nothing": lambda rng, count: np.empty((count, 0)),
    "label": lambda rng, count: rng.integers(9, size=(count, 1)),
    "id": lambda rng, count: np.arange(count)[:, None] * 7 + 1000,
    "age": lambda rng, count: rng.uniform(15, 70, (count, 1)),
    "box and score": lambda rng, count: np.c_[rng.uniform(20, 900, (count, 4)), rng.uniform(0.7, 1, count)],
    "whole landmarks": lambda rng, count: rng.integers(20, 900, (count, 136)),
    "pose": lambda rng, count: rng.normal(0, 20, (count, 3)),
    "landmarks": lambda rng, count: rng.uniform(20, 900, (count, 136)),
}


def as_fvecs(rows, path):
    np.c_[np.full(len(rows), rows.shape[1], "<i4").view("<f4"), rows].tofile(path)


def in_files(rows, path):
    path.mkdir()
    for number, row in enumerate(rows):
        np.save(path / f"{number}.npy", row)


def in_parts(rows, path):
    path.mkdir()
    for number, part in enumerate(np.array_split(rows, 2)):
        pd.DataFrame({"embedding": list(part)}).to_parquet(path / f"part-{number}.parquet")


HOLDERS = {
    "a.npy": lambda rows, path: np.save(path, rows),
    "batches.npy": lambda rows, path: np.save(path, rows[:, None]),
    "a.npz": lambda rows, path: np.savez(path, rows),
    "a.safetensors": lambda rows, path: save_file({"x": rows}, path),
    "a.fvecs": as_fvecs,
    "a.txt": lambda rows, path: np.savetxt(path, rows),
    "a.csv.gz": lambda rows, path: pd.DataFrame(rows).to_csv(path, index=False),
    "matrix.json": lambda rows, path: path.write_text(json.dumps(rows.tolist())),
    "pandas.json": lambda rows, path: pd.DataFrame(rows).to_json(path, double_precision=15),
    "files": in_files,
    "parts": in_parts,
}


def outcome(read, source):
    """The faces, or how many columns a refusal takes for the embeddings."""
    try:
        faces = read(source)
    except InputError as error:
        return int(re.search(r"only (\d+) adjacent columns", str(error))[1])
    return np.asarray(faces.embeddings, np.float32).round(5).tobytes(), faces.rows.tolist()


@settings(max_examples=25)
@given(
    extra=st.sampled_from(list(EXTRAS)),
    before=st.booleans(),
    unit=st.booleans(),
    missing=st.sets(st.integers(1, 29), max_size=2),
    seed=st.integers(0, 999),
)
def test_every_holder_gives_one_result_or_one_refusal(tmp_path_factory, extra, before, unit, missing, seed):
    folder, rng = tmp_path_factory.mktemp("holders"), np.random.default_rng(seed)
    vectors = generate(30, 8, 64, seed)[0] * (1 if unit else rng.uniform(5, 9, (30, 1)))
    rows = np.hstack([vectors, EXTRAS[extra](rng, 30)][:: -1 if before else 1], dtype=np.float32)
    rows[list(missing)] = np.nan
    frame = pd.DataFrame({"id": [f"face {row}" for row in range(30)], "age": rng.uniform(9, 99, 30)})
    for name, write in WRITERS.items():
        write(frame, [None if row in missing else rows[row] for row in range(30)], folder / name)
    for name, save in HOLDERS.items():
        save(rows, folder / name)
    found = {path.name: outcome(read_faces, path) for path in folder.iterdir()}
    held = rows, torch.tensor(rows), rows.tolist(), pd.DataFrame(rows), pd.Series(list(rows))
    found |= {type(data).__name__: outcome(as_faces, data) for data in held}
    kept = sorted(set(range(30)) - missing)
    assert found == dict.fromkeys(found, (rows[kept].round(5).tobytes(), kept) if extra == "nothing" else 64)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "matrix.json", "a.txt", "a.csv.gz", "parts"])
def test_the_option_that_a_refusal_names_reads_the_file(tmp_path, name):
    vectors = generate(30, 8, 64)[0]
    HOLDERS[name](np.c_[np.random.default_rng(1).uniform(size=(30, 4)), vectors], tmp_path / name)
    with pytest.raises(InputError) as refusal:
        read_faces(tmp_path / name)
    some, every = re.findall(r"--embedding-columns (\S+)", str(refusal.value))
    np.testing.assert_allclose(read_faces(tmp_path / name, embedding_columns=some).embeddings, vectors)
    assert read_faces(tmp_path / name, embedding_columns=every).embeddings.shape == (30, 68)


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("count", [70, 128, 3000])
def test_a_transposed_array_is_refused(unit, count):
    rows = generate(count, 20)[0] + np.random.default_rng(1).normal(0, 0.03, 128)
    rows *= (1 if unit else np.random.default_rng(1).uniform(5, 9, (count, 1))) / np.linalg.norm(
        rows, axis=1, keepdims=True
    )
    assert len(as_faces(rows)) == count
    with pytest.raises(InputError, match="Transpose"):
        as_faces(rows.T)


def test_real_embeddings_pass_in_any_number_type_and_order(real_data):
    for path in real_data.glob("*/train.npz"):
        with np.load(path) as file:
            rows = file["embeddings"][np.argsort(file["labels"], kind="stable")].astype(np.float32)
        for count in 5, 12, 40, 128, 256, 512, 3000:
            some = rows[:count] * np.random.default_rng(1).uniform(1, 2, (len(rows[:count]), 1))
            with_zero_point = np.round((some - some.min()) / np.ptp(some) * 255).astype(np.uint8)
            for form in rows[:count], some, with_zero_point, some + 1000, np.maximum(some, 0), np.sign(some):
                assert as_faces(form).embeddings.shape == form.shape


@pytest.mark.parametrize("dtype", ["float64", "float16", "int8"])
def test_a_bin_file_of_another_type_needs_the_option(tmp_path, dtype):
    (rows := (generate(60, 9)[0] * 200).astype(dtype)).tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match=f"--dtype {dtype}"):
        read_faces(tmp_path / "a.bin", dim=128)
    np.testing.assert_array_equal(read_faces(tmp_path / "a.bin", dim=128, dtype=dtype).embeddings, rows)


@pytest.mark.parametrize("wrong", [128, 512, 384])
def test_a_bin_file_of_another_width_is_refused_although_it_is_not_normalised(tmp_path, wrong):
    (np.random.default_rng(1).normal(size=(600, 256)) + np.random.default_rng(1).normal(0, 0.2, 256)).astype(
        "<f4"
    ).tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="Use --dim 256"):
        read_faces(tmp_path / "a.bin", dim=wrong)
    assert len(read_faces(tmp_path / "a.bin", dim=256)) == 600


def test_a_row_that_joins_a_face_and_its_mirror_image_is_one_row(tmp_path):
    rng = np.random.default_rng(0)
    halves = rng.normal(size=(300, 1, 128)) + rng.normal(0, 0.3, (300, 2, 128)) + rng.normal(0, 0.2, 128)
    halves.astype("<f4").tofile(tmp_path / "a.bin")
    assert len(read_faces(tmp_path / "a.bin", dim=256)) == 300
    with pytest.raises(InputError, match="Use --dim 256"):
        read_faces(tmp_path / "a.bin", dim=128)


@pytest.mark.parametrize("quantised", [False, True])
def test_shares_of_a_picture_are_noticed_beside_large_numbers(quantised):
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 20, (50, 128))
    with pytest.raises(InputError, match=r"\[:, 4:132\]"):
        as_faces(np.c_[rng.uniform(size=(50, 4)), rows.round() if quantised else rows])


@pytest.mark.parametrize("people", [2, 3, 6, 12])
@pytest.mark.parametrize("dim", [32, 128])
def test_toy_data_with_an_axis_a_person_are_taken(people, dim):
    x = np.eye(dim)[np.arange(60) % people] + np.random.default_rng(0).normal(0, 0.03, (60, dim))
    assert as_faces(x).embeddings.shape == x.shape
