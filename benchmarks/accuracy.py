"""Score the relational method on a folder of sets, each a folder NAME-EMBEDDER with train.npz and test.npz."""

import argparse
from pathlib import Path

import numpy as np

from pairclust import cluster, evaluate, learn, read_model
from pairclust.formats import read_labelled_faces


def rightly_placed(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each face shows its cluster's main person."""
    (clusters, people), counts = np.unique([labels, truth], axis=1, return_counts=True)
    order, main = np.argsort(counts, kind="stable"), np.empty(labels.max() + 1, int)
    main[clusters[order]] = people[order]
    return main[labels] == truth


def calibration(right: np.ndarray, confidence: np.ndarray) -> tuple[float, float]:
    """The calibration error over ten bins, and the share of misplaced faces left without the least confident tenth."""
    error = np.abs(np.bincount((confidence * 10).astype(int).clip(max=9), confidence - right)).sum() / len(right)
    kept = np.argsort(confidence, kind="stable")[len(right) // 10 :]
    return float(error), float((~right[kept]).sum() / max((~right).sum(), 1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["train", "test"], default="test", help="the file to score")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--trained", action="store_true", help="train on each set's train.npz first")
    mode.add_argument("--models", type=Path, help="a folder with a model for each NAME")
    args = parser.parse_args()
    print("| set | Pairwise F | BCubed F | calibration error | misplaced faces left |\n| --- |" + " ---: |" * 4)
    for path in sorted(args.data.glob(f"*/{args.part}.npz")):
        (faces, truth), name = read_labelled_faces(path), path.parent.name
        model = read_model(args.models / name.split("-")[0]) if args.models else None
        if args.trained:
            known, people = read_labelled_faces(path.with_name("train.npz"))
            model = learn(known.embeddings, people).model
        labels, confidence, _ = cluster(faces.embeddings, model)
        scores, (error, left) = (
            evaluate(truth, labels),
            calibration(rightly_placed(truth, labels), confidence),
        )
        print(
            f"| {name} | {100 * scores['pairwise_f']:.2f} | {100 * scores['bcubed_f']:.2f} | {error:.3f} | {left:.0%} |"
        )


if __name__ == "__main__":
    main()
