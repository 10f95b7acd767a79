"""The Python API, with what pandas and PyTorch users hold."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy import sparse

import pairclust
from pairclust import InputError, IQMeans, Library, Linking, PairClust
from pairclust.synthetic import generate

X, PEOPLE = generate(200, 12, 64)
X = torch.tensor(X).bfloat16().float().numpy()
NAMES = pd.Series([f"Person {person:02}" for person in PEOPLE])
FORMS = {
    "a tensor with a gradient": torch.tensor(X, requires_grad=True),
    "bfloat16": torch.tensor(X).bfloat16(),
    "a sparse tensor": torch.tensor(X).to_sparse(),
    "a list of batches": list(torch.tensor(X, requires_grad=True)[:, None]),
    "numbered columns": pd.DataFrame(X).add_prefix("dim_").assign(name=NAMES, age=30),
    "named columns": pd.DataFrame(X, columns=["n" * (at + 1) for at in range(64)]),
    "a column of arrays": pd.DataFrame({"age": 30.5, "embedding": list(X)}),
    "a column of tensors": pd.DataFrame({"embedding": list(torch.tensor(X))}),
    "a series": pd.Series(X.tolist()),
    "an Arrow table": pa.table({"embedding": list(X)}),
    "records": [{"embedding": row, "face_confidence": 0.9} for row in X.tolist()],
}


@pytest.fixture(scope="module")
def expected():
    return pairclust.cluster(X).labels


@pytest.mark.parametrize("form", FORMS)
def test_every_holder_gives_the_same_people(expected, form, tmp_path):
    np.testing.assert_array_equal(pairclust.cluster(FORMS[form]).labels, expected)
    np.testing.assert_array_equal(PairClust().fit_predict(FORMS[form]), expected)
    assert Library(tmp_path).add(FORMS[form]).added == 200


def test_a_result_lines_up_with_its_frame_and_its_missing_rows(expected):
    frame = pd.DataFrame({"id": [f"f{row}" for row in range(201)], "v": [None, *X]}, index=np.arange(201)[::-1])
    for result in pairclust.cluster(frame).to_frame(), PairClust().fit(frame).to_frame():
        assert list(result) == ["id", "cluster", "confidence"] and result["id"].equals(frame["id"])
        assert result["cluster"].tolist() == [-1, *expected]
    graph = pairclust.build_graph(frame, 40)
    assert pairclust.cluster(frame, graph=graph).labels.tolist() == [-1, *expected]
    assert IQMeans(3).fit_predict(frame)[0] == -1


def test_cluster_takes_the_options_and_the_photos_of_the_estimator():
    photos = [f"{row // 30}.jpg" for row in range(200)]
    found = pairclust.cluster(X, photos=photos, min_size=5, threads=1).labels
    np.testing.assert_array_equal(found, PairClust(min_size=5).fit_predict(X, photos=photos))
    frame = pd.DataFrame({"photo": photos, "embedding": list(X)})
    np.testing.assert_array_equal(found, pairclust.cluster(frame, linking=Linking(min_size=5)).labels)


def test_labels_may_be_text(expected):
    known = np.arange(200) >= 10
    scores = pairclust.evaluate(np.where(known, PEOPLE, -1), expected)
    for truth in NAMES.where(known), NAMES.astype("category").where(known), pd.Series(PEOPLE).where(known):
        assert pairclust.evaluate(truth, torch.tensor(expected)) == pytest.approx(scores)
    settings = pairclust.Mining(method="paper"), pairclust.Training(epochs=1)
    models = [
        pairclust.learn(*data, *settings).model for data in ((X, PEOPLE), (X, NAMES), (FORMS["numbered columns"], None))
    ]
    assert len({model.to_bytes() for model in models}) == 1


def test_series_in_different_orders_are_not_matched_by_position():
    with pytest.raises(InputError, match="same index in different orders"):
        pairclust.evaluate(NAMES.sort_values(), NAMES)


@pytest.mark.parametrize(
    "bad",
    [
        *(None, 3, "faces.npy", [], {}, [[]], [None], ["a", "b"], [[1, 2], [3]], [["a", "b"]], {1, 2}, object()),
        *(X[0], X[:0], X.reshape(50, 4, 64), X.astype(complex), X.astype(str), sparse.csr_array(X), iter(X)),
        *(pd.DataFrame(), pd.DataFrame({"name": NAMES}), NAMES, torch.empty(3, 4, device="meta"), X * np.nan),
    ],
    ids=lambda bad: type(bad).__name__,
)
def test_bad_input_is_always_an_input_error(bad):
    for function in pairclust.cluster, PairClust().fit, IQMeans(2).fit, pairclust.learn:
        with pytest.raises(InputError) as refusal:
            function(bad)
        assert len(str(refusal.value)) < 400


@pytest.mark.parametrize("options", [{"min_size": "2"}, {"minsize": 2}, {"model": 3}, {"photos": [[1], [2, 3]]}])
def test_a_bad_option_is_an_input_error(options):
    with pytest.raises(InputError):
        pairclust.cluster(X, **options)


def test_clustering_an_array_file_does_not_import_pandas(tmp_path):
    np.save(tmp_path / "faces.npy", X)
    words = [sys.executable, "-X", "importtime", "-m", "pairclust", "cluster", "faces.npy", "-o", "out.csv"]
    imported = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "pyarrow" in imported and " pandas" not in imported
