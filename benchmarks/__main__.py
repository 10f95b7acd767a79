"""Time `pairclust knn` and `pairclust cluster` beside faiss and Infomap, each as a whole process."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import faiss_rival, report
from benchmarks.infomap_rival import COSINE, NEIGHBOURS
from benchmarks.measure import Cost, measure
from benchmarks.truth import K, true_neighbours
from pairclust.compute.opening import usable_cores
from pairclust.metrics import evaluate
from pairclust.synthetic import generate

FULL, QUICK, FACES_A_PERSON = 584_000, 60_000, 68
PAIRCLUST = Path(sys.executable).with_name("pairclust")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help=f"{QUICK:,} generated faces, not {FULL:,}, and two indexes"
    )
    parser.add_argument("--embeddings", type=Path, help="an .npy file to use in place of generated faces")
    parser.add_argument("--labels", type=Path, help="its labels, as .npy; without them only the search is compared")
    parser.add_argument("--index", action="append", help="a faiss index to try, such as 'IVF2048,PQ64x4fs,RFlat 10'")
    parser.add_argument("--cosine", type=float, default=COSINE, help="Infomap's threshold")
    parser.add_argument("--seed", type=int, default=0, help="of the generated faces")
    parser.add_argument("--alone", action="store_true", help="time pairclust without the rivals")
    parser.add_argument("--out", type=Path, default=Path("outputs/benchmark"), help="where OUT.md and OUT.png go")
    return parser.parse_args()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def compare(args: argparse.Namespace, scratch: Path) -> str:
    source, graph, clusters = args.embeddings or scratch / "faces.npy", scratch / "graph.npz", scratch / "clusters.txt"
    labels = np.load(args.labels) if args.labels else None
    if not args.embeddings:
        count = QUICK if args.quick else FULL
        embeddings, labels = generate(count, count // FACES_A_PERSON, 256, args.seed)
        np.save(source, embeddings)
    embeddings = np.load(source, mmap_mode="r")
    truth = true_neighbours(embeddings)

    def searched(name: str, cost: Cost) -> report.Row:
        with np.load(graph) as arrays:
            found = arrays["ids"][truth.rows]
        return report.Row(name, cost, (truth.recall(found, 10), truth.recall(found, K)))

    def clustered(name: str, cost: Cost, found: np.ndarray) -> report.Row:
        scores = evaluate(np.asarray(labels), found)
        return report.Row(name, cost, (100 * scores["pairwise_f"], 100 * scores["bcubed_f"]))

    np.save(small := scratch / "small.npy", embeddings[:5000])
    measure([PAIRCLUST, "cluster", small, "-o", clusters, "--backend", "partitioned", "--recall", 0.999])  # compiles
    searches = [searched("`pairclust knn`", measure([PAIRCLUST, "knn", source, "-k", K, "-o", graph]))]
    clusterings = []
    if labels is not None:
        cost = measure([PAIRCLUST, "cluster", source, "-o", clusters])
        clusterings.append(clustered("`pairclust cluster`", cost, np.loadtxt(clusters, int)))

    if not args.alone:
        indexes = args.index or faiss_rival.candidates(*embeddings.shape)[: 2 if args.quick else None]
        choice = faiss_rival.fastest(embeddings, truth, indexes, say)
        search = measure([sys.executable, "-m", "benchmarks.faiss_rival", source, choice, K, graph])
        searches.append(searched(f"faiss `{choice.replace('|', ' ')}`", search))
        if labels is not None:
            search = measure([sys.executable, "-m", "benchmarks.faiss_rival", source, choice, NEIGHBOURS, graph])
            infomap = measure(
                [sys.executable, "-m", "benchmarks.infomap_rival", graph, args.cosine, scratch / "modules.npy"]
            )
            cost = Cost(search.seconds + infomap.seconds, max(search.gigabytes, infomap.gigabytes))
            clusterings.append(clustered("faiss + Infomap", cost, np.load(scratch / "modules.npy")))

    title = f"{len(embeddings):,} x {embeddings.shape[1]}, {embeddings.dtype}, {usable_cores()} cores"
    parts = [title, report.table(searches, ("recall@10", f"recall@{K}"), 4)]
    if clusterings:
        parts.append(report.table(clusterings, ("Pairwise F", "BCubed F"), 2))
        report.plot(clusterings, title, args.out.with_suffix(".png"))
    return "\n\n".join(parts) + "\n"


def main() -> None:
    args = arguments()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        text = compare(args, Path(scratch))
    args.out.with_suffix(".md").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
