from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from pairclust.errors import InputError
from pairclust.metrics import describe, evaluate, purity

label = st.integers(-1, 5)
faces = st.lists(st.tuples(label, label), min_size=1, max_size=40).filter(lambda rows: max(rows)[0] >= 0)


def harmonic(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0


def brute_force(rows):
    rows = [(person, cluster if cluster >= 0 else 100 + i) for i, (person, cluster) in enumerate(rows) if person >= 0]
    truth, predicted = zip(*rows, strict=True)
    pairs = list(combinations(range(len(rows)), 2))
    same = {(i, j) for i, j in pairs if truth[i] == truth[j]}
    joined = {(i, j) for i, j in pairs if predicted[i] == predicted[j]}
    scores = {
        "pairwise_precision": len(same & joined) / len(joined) if joined else 1,
        "pairwise_recall": len(same & joined) / len(same) if same else 1,
        "bcubed_precision": np.mean([rows.count(row) / predicted.count(row[1]) for row in rows]),
        "bcubed_recall": np.mean([rows.count(row) / truth.count(row[0]) for row in rows]),
        "nmi": normalized_mutual_info_score(truth, predicted),
        "faces": len(rows),
        "people": len(set(truth)),
        "clusters": len(set(predicted)),
        "singletons": sum(predicted.count(cluster) == 1 for cluster in predicted),
    }
    for name in ("pairwise", "bcubed"):
        scores[f"{name}_f"] = harmonic(scores[f"{name}_precision"], scores[f"{name}_recall"])
    return scores


@given(faces)
def test_agrees_with_brute_force(rows):
    assert evaluate(*zip(*rows, strict=True)) == pytest.approx(brute_force(rows), abs=1e-9)


@given(faces, st.randoms())
def test_order_and_names_do_not_matter(rows, random):
    renamed = [
        (person * 10**15 if person >= 0 else -1, 9 - cluster if cluster >= 0 else -1) for person, cluster in rows
    ]
    random.shuffle(renamed)
    assert evaluate(*zip(*renamed, strict=True)) == pytest.approx(evaluate(*zip(*rows, strict=True)), abs=1e-9)


def test_worked_example():
    scores = evaluate([0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 2])
    assert [scores["pairwise_f"], scores["bcubed_f"], scores["nmi"]] == pytest.approx([0.5, 0.7778, 0.6853], abs=1e-4)


@pytest.mark.parametrize(
    ("truth", "predicted", "f"), [([0, 1], [0, 1], 1), ([0, 1], [0, 0], 0), ([0, 0], [0, 1], 0), ([0, 0], [-1, -1], 0)]
)
def test_a_side_without_pairs(truth, predicted, f):
    assert evaluate(truth, predicted)["pairwise_f"] == f


def test_pair_counts_beyond_32_bits():
    scores = evaluate(np.zeros(200_000, np.int32), np.arange(200_000, dtype=np.int32) % 2)
    assert scores["pairwise_recall"] == pytest.approx(99_999 / 199_999)


def test_describes_a_clustering_without_labels():
    assert describe(np.array([4, 4, -1, -1, 9])) == {"faces": 5, "clusters": 2, "singletons": 1, "unassigned": 2}


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [([0, 1], [0], "1 predicted labels for 2"), ([-1], [0], "nothing to score"), (["a"], [0], "one integer a face")],
)
def test_refuses_what_cannot_be_scored(truth, predicted, message):
    with pytest.raises(InputError, match=message):
        evaluate(truth, predicted)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 4)), min_size=1, max_size=40))
def test_purity_counts_the_commonest_label_of_each_cluster(pairs):
    truth, predicted = np.array(pairs).T
    right = sum(np.bincount(truth[predicted == cluster]).max() for cluster in set(predicted) - {-1})
    expected = (right + np.count_nonzero(predicted < 0)) / len(pairs)
    assert purity(np.append(truth, -1), np.append(predicted, 0)) == pytest.approx(expected)
