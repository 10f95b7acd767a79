from dataclasses import asdict

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import pairclust
from pairclust import Compute, InputError, IQMeans, Linking, Mining, PairClust, Quantising, Search


@pytest.fixture(scope="module")
def faces(small_sets):
    return pairclust.read_faces(small_sets / "test.npz")


NOT_FOR_EMBEDDINGS = {
    "check_clustering": "its blobs are 2-D points told apart by position, and embeddings are told apart by direction",
    "check_estimators_dtypes": "its integer data has a row of zeros, which has no direction",
}


@parametrize_with_checks(
    [PairClust(), IQMeans(3)],
    expected_failed_checks=lambda estimator: NOT_FOR_EMBEDDINGS if isinstance(estimator, PairClust) else {},
)
def test_follows_the_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_finds_the_people_and_leaves_the_input_alone(faces):
    embeddings = faces.embeddings.copy()
    fitted = PairClust().fit(embeddings)
    assert np.array_equal(embeddings, faces.embeddings)
    assert pairclust.evaluate(faces.labels, fitted.labels_)["bcubed_f"] > 0.6
    assert fitted.confidence_.shape == fitted.labels_.shape
    assert 0 <= fitted.confidence_.min() <= fitted.confidence_.max() <= 1


def test_takes_a_model_or_its_file(small_sets, faces, tmp_path):
    known = pairclust.read_faces(small_sets / "train.npz")
    model = pairclust.learn(known.embeddings, known.labels, Mining(method="paper"), pairclust.Training(epochs=10)).model
    pairclust.write_model(tmp_path / "model", model)
    expected = pairclust.cluster(faces.embeddings, model, linking=Linking(min_size=5)).labels
    for given in (model, tmp_path / "model", str(tmp_path / "model")):
        assert np.array_equal(PairClust(given, min_size=5).fit_predict(faces.embeddings), expected)
        assert np.array_equal(pairclust.cluster(faces, given, min_size=5).labels, expected)


def test_photos_may_be_text_and_pass_through_a_pipeline(faces):
    photos = np.arange(len(faces)) // 30
    expected = pairclust.cluster(Normalizer().fit_transform(faces.embeddings), photos=photos).labels
    pipeline = make_pipeline(Normalizer(), PairClust())
    found = pipeline.fit_predict(faces.embeddings, pairclust__photos=[f"{photo}.jpg" for photo in photos])
    assert np.array_equal(found, expected)
    assert not np.array_equal(found, pipeline.fit_predict(faces.embeddings))


def test_photos_must_match_the_faces(faces):
    with pytest.raises(InputError, match="1 photos for"):
        PairClust().fit(faces.embeddings, photos=["a.jpg"])


def test_offers_every_setting():
    assert PairClust().get_params() == {"model": None, **asdict(Linking()), **asdict(Search()), **asdict(Compute())}
    assert IQMeans().get_params() == {"n_clusters": 8, **asdict(Quantising()), **asdict(Compute())}


def test_every_public_name_can_be_imported():
    assert [getattr(pairclust, name).__name__ for name in pairclust.__all__] == pairclust.__all__
    assert not hasattr(pairclust, "nothing")
