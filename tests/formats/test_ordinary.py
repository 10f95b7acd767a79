"""Files as tutorials, notebooks and other tools save them."""

import base64
import json
import pickle
import shlex
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from pairclust import InputError, encode_labels, read_faces, write_clusters, write_faces
from pairclust.formats import files
from pairclust.formats.codes import decode_names
from tests.formats.samples import random_rows

X = random_rows(12, 32)
ROWS, FILES = X.tolist(), [f"img_{row}.jpg" for row in range(12)]
NAMES = [f"Person {'ABC'[row // 4]}" for row in range(12)]
FRAME = pd.DataFrame({"id": FILES, "name": NAMES, "embedding": ROWS})
AREA = {"x": 1, "y": 2, "w": 90, "h": 90, "left_eye": [3, 4], "right_eye": None}
RECORDS = [{"embedding": row, "facial_area": AREA, "face_confidence": 0.9} for row in ROWS]


def assert_read(faces, ids=None, names=None):
    np.testing.assert_allclose(faces.embeddings, X, atol=1e-7)
    assert (None if faces.ids is None else faces.ids.tolist()) == ids
    assert (None if faces.labels is None else decode_names(faces.labels, faces.names).tolist()) == names


DOCUMENTS = {
    "records": (RECORDS, None, None),
    "records for each photo": ([RECORDS[:5], [], RECORDS[5:]], None, None),
    "records by photo": ({"a.jpg": RECORDS[:5], "b.jpg": [], "c.jpg": RECORDS[5:]}, None, None),
    "nested records": ([{"id": file, "face": {"v": row}} for file, row in zip(FILES, ROWS, strict=True)], FILES, None),
    "matrix": (ROWS, None, None),
    "batches of one": ([[row] for row in ROWS], None, None),
    "pairs": (list(zip(FILES, ROWS, strict=True)), FILES, None),
    "name to vector": (dict(zip(FILES, ROWS, strict=True)), FILES, None),
    "name to record": ({file: {"v": row} for file, row in zip(FILES, ROWS, strict=True)}, FILES, None),
    "photo to vectors": ({file: [row] for file, row in zip(FILES, ROWS, strict=True)}, None, None),
    "person to vectors": ({NAMES[row]: ROWS[row : row + 4] for row in (0, 4, 8)}, None, NAMES),
    "lists": ({"names": NAMES, "encodings": ROWS}, None, NAMES),
    "lists of other names": ({"boxes": [[1, 2, 3, 4]] * 12, "data": ROWS, "classes": ["a", "b"]}, None, None),
    "pandas' index": (json.loads(FRAME.set_index("id").to_json(orient="index")), FILES, NAMES),
    "pandas' numbers": (json.loads(pd.DataFrame(X).to_json()), None, None),
    "pandas' one column": (json.loads(FRAME[["embedding"]].to_json()), None, None),
    "pandas' series": (json.loads(FRAME.set_index("id")["embedding"].to_json()), FILES, None),
    **{
        f"pandas' {way}": (json.loads(FRAME.to_json(orient=way)), FILES, NAMES) for way in ("columns", "split", "table")
    },
}


@pytest.mark.parametrize("kind", DOCUMENTS)
@pytest.mark.parametrize("wrapper", [None, "faces", "embeddings"])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_documents(tmp_path, kind, wrapper, indent):
    document, ids, names = DOCUMENTS[kind]
    wrapped = {"model": "m", "meta": {"version": 2}, "tags": ["a"], wrapper: document} if wrapper else document
    (tmp_path / "a.json").write_text(json.dumps(wrapped, indent=indent))
    assert_read(read_faces(tmp_path / "a.json"), ids, names)


def test_a_repeated_key_would_lose_a_face(tmp_path):
    (tmp_path / "a.json").write_text('{"a": [1, 2], "b": [2, 1], "a": [3, 1]}')
    with pytest.raises(InputError, match="the key 'a' stands twice"):
        read_faces(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("arrays", "ids", "names"),
    [
        ({"arr_0": X, "arr_1": NAMES}, None, None),
        ({"features": X, "labels": NAMES}, None, NAMES),
        ({"X": X[:, None], "names": NAMES, "bbox": np.ones((12, 4)), "kps": np.ones((12, 5, 2))}, None, NAMES),
        ({"embeddings": X[None], "id": FILES, "names": ["two", "classes"], "extra": np.array([{}])}, FILES, None),
        ({"data": X[..., None, None], "images": np.ones((12, 20, 20, 3))}, None, None),
        (dict(zip(FILES, X, strict=True)), FILES, None),
        (dict(zip(FILES, X[:, None], strict=True)), FILES, None),
    ],
)
def test_archives(tmp_path, arrays, ids, names):
    np.savez(tmp_path / "a.npz", **arrays)
    assert_read(read_faces(tmp_path / "a.npz"), ids, names)


def test_an_option_chooses_between_two_matrices(tmp_path):
    np.savez(tmp_path / "a.npz", X[::-1], X, NAMES)
    with pytest.raises(InputError, match="could be arr_0 or arr_1"):
        read_faces(tmp_path / "a.npz")
    assert_read(read_faces(tmp_path / "a.npz", embedding_columns="arr_1", label_column="arr_2"), None, NAMES)


@pytest.mark.parametrize("kind", [torch.float32, torch.float16, torch.bfloat16])
def test_safetensors(tmp_path, kind):
    save_file({"x": torch.tensor(X).to(kind), "labels": torch.arange(12) // 4}, tmp_path / "a.safetensors")
    faces = read_faces(tmp_path / "a.safetensors")
    np.testing.assert_array_equal(faces.embeddings, torch.tensor(X).to(kind).float())
    assert faces.labels.tolist() == [row // 4 for row in range(12)]


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        (".npy", np.save),
        (".npy", lambda path, row: np.save(path, row[None])),
        (".npz", lambda path, row: np.savez(path, embedding=row)),
        (".txt", np.savetxt),
        (".csv", lambda path, row: np.savetxt(path, row[None], delimiter=",")),
        (".json", lambda path, row: path.write_text(json.dumps(row.tolist(), indent=1))),
        (".json", lambda path, row: path.write_text(json.dumps([{"embedding": row.tolist()}]))),
        (".bin", lambda path, row: row.tofile(path)),
    ],
)
def test_a_folder_of_one_vector_a_file(tmp_path, command, suffix, save):
    for row, name in enumerate(NAMES):
        (tmp_path / "faces" / name).mkdir(exist_ok=True, parents=True)
        save(tmp_path / "faces" / name / f"img_{row}{suffix}", X[row])
    ids = [f"{name}/img_{row}" for row, name in enumerate(NAMES)]
    assert_read(read_faces(tmp_path / "faces", label_column="folder"), ids, NAMES)
    pd.DataFrame({"file": FILES, "label": NAMES})[::-1].to_csv(tmp_path / "who.csv", index=False)
    assert_read(read_faces(tmp_path / "faces", tmp_path / "who.csv"), ids, NAMES)
    assert command("knn", "faces", "-k", 2, "-o", "graph.npz").code == 0


def test_a_folder_of_parquet_parts(tmp_path):
    for number, rows in enumerate([*np.array_split(np.arange(12), 11), []]):
        FRAME.iloc[rows].to_parquet(tmp_path / f"part-{number}.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_read(read_faces(tmp_path), FILES, NAMES)
    FRAME.drop(columns="name").to_parquet(tmp_path / "part-3.snappy.parquet")
    with pytest.raises(InputError, match=r"part-3.*it has 32 dimensions, ids, and part-0.* ids, labels"):
        read_faces(tmp_path)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_text(tmp_path, monkeypatch, suffix):
    FRAME.to_csv(path := tmp_path / f"a.csv.{suffix}")
    assert_read(read_faces(path, path), FILES, NAMES)
    monkeypatch.setattr(files, "MOST_UNPACKED", 100)
    with pytest.raises(InputError, match="beyond the limit"):
        read_faces(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_faces(path)


@pytest.mark.parametrize("between", [",", ", ", " ", "\t", ": ", ";"])
@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, lambda row: np.array2string(row, precision=50), lambda row: [row.tolist()]]
)
def test_bracketed_vectors_after_an_id(tmp_path, between, form):
    (tmp_path / "a.txt").write_text("".join(f"{id}{between}{form(row)}\n" for id, row in zip(FILES, X, strict=True)))
    assert_read(read_faces(tmp_path / "a.txt"), FILES)


PACKERS = {
    "bytes.parquet": bytes,
    "hex.csv": bytes.hex,
    "postgres.csv": lambda data: f"\\x{data.hex()}",
    "base64.jsonl": lambda data: base64.b64encode(data).decode(),
    "base64.csv": base64.urlsafe_b64encode,
    "python.csv": bytes,
}


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("column", ["embedding", "blob"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8"])
def test_columns_of_bytes_need_their_type(tmp_path, name, column, dtype):
    rows, path = (random_rows(12, 128) * 30).astype(dtype), tmp_path / name
    frame = pd.DataFrame({"id": FILES, column: [None, *(PACKERS[name](row.tobytes()) for row in rows[1:])]})
    {".csv": frame.to_csv, ".parquet": frame.to_parquet}.get(
        path.suffix, lambda path: frame.to_json(path, orient="records", lines=True)
    )(path)
    np.testing.assert_array_equal(read_faces(path, dtype=dtype).embeddings, rows[1:])
    for wrong in None, "float64" if dtype == "float32" else "float32":
        with pytest.raises(InputError, match=f"--dtype {dtype}"):
            read_faces(path, dtype=wrong)


@pytest.mark.parametrize("name", ["my faces.pkl", "faces.pt"])
def test_the_conversion_that_a_pickle_gets_works(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        torch.save(torch.tensor(X), file) if name.endswith("pt") else pickle.dump({"encodings": list(X)}, file)
    with pytest.raises(InputError, match="pickles are refused") as refusal:
        read_faces(tmp_path / name)
    subprocess.run(
        [sys.executable, *shlex.split(str(refusal.value).partition("it: python")[2])], cwd=tmp_path, check=True
    )
    assert_read(read_faces(tmp_path / "faces.npz"))


def test_rows_of_two_embedders_are_refused(tmp_path):
    FRAME.assign(embed_model=["", "sface"] * 6).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="several embedders"):
        read_faces(tmp_path / "a.csv")


def test_one_long_text_costs_its_own_length(tmp_path):
    texts = ["x" * 4000, *map(str, range(1, 100_000))]
    vectors = [None, *[[1, 2]] * 99_999]
    pd.DataFrame({"id": texts, "label": texts, "photo": texts, "v": vectors}).to_parquet(tmp_path / "a.parquet")
    tracemalloc.start()
    faces = read_faces(tmp_path / "a.parquet", tmp_path / "a.parquet")
    write_faces(tmp_path / "b.parquet", faces)
    write_clusters(tmp_path / "b.csv", encode_labels(texts), np.ones(len(texts)), texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6 and faces.gaps.ids.tolist() == texts[:1]


def test_the_other_columns_can_be_kept(tmp_path, command):
    others = {"age": [-1.5, np.nan] * 6, "code": ["007"] * 12, "note, free": ["=1+1"] * 12, "cluster": range(12)}
    FRAME.assign(**others, embedding=[None, *ROWS[1:]]).to_csv("a.csv", index=False)
    assert command("cluster", "a.csv", "-o", "out.csv", "--keep-columns").code == 0
    kept = pd.read_csv("out.csv", dtype={"code": str})
    assert list(kept) == ["id", "cluster", "confidence", "name", "age", "code", "note, free", "input_cluster"]
    assert kept.iloc[0].tolist() == ["img_0.jpg", -1, 0, "Person A", -1.5, "007", "'=1+1", 0]
