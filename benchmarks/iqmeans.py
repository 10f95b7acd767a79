"""Distortion against the time of a whole process, for `pairclust iqmeans` and three other k-means."""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import Cost, measure
from pairclust.compute import spans
from pairclust.compute.opening import usable_cores

OURS, REFERENCE = "pairclust", ("faiss.Kmeans", "niter=20")
MARGIN = 1.02
RUNS = [
    *((OURS, f"--refine {passes}") for passes in (0, 1, 2, 3, 4)),
    REFERENCE,
    ("superkmeans", ""),
    *(("superkmeans", f'hierarchical=true quantizer="sq8" iters_refinement={passes}') for passes in (3, 4)),
    ("superkmeans", 'hierarchical=false quantizer="sq8" sampling_fraction=1.0 iters=5'),
    ("MiniBatchKMeans", "max_iter=2"),
]


class Run(NamedTuple):
    name: str
    options: str
    cost: Cost
    distortion: float


def distortion(points: np.ndarray, result: Path) -> float:
    """The mean squared distance to the centroid of each point's returned label."""
    with np.load(result) as arrays:
        labels, centroids = arrays["labels"], arrays["centroids"]
    parts = spans(len(points), 2**14)
    return sum(np.square(points[part] - centroids[labels[part]], dtype=float).sum() for part in parts) / len(points)


def run_each(source: Path, k: int, scratch: Path) -> Iterator[Run]:
    points, out = np.load(source, mmap_mode="r"), scratch / "out.npz"
    np.save(scratch / "small.npy", points[:20_000])
    ours = [sys.executable, "-m", OURS, "iqmeans", "-o", out]
    measure([*ours, scratch / "small.npy", "-k", min(k, 1000)])  # compiles
    for name, options in RUNS:
        rival = [sys.executable, "-m", "benchmarks.kmeans_rivals", source, k, out, name]
        cost = measure([*([*ours, source, "-k", k] if name == OURS else rival), *options.split()])
        run = Run(name, options, cost, distortion(points, out))
        print(run, file=sys.stderr, flush=True)
        yield run


def table(runs: list[Run], reference: float) -> str:
    lines = ["| | options | seconds | GB | distortion | over faiss's |", "| --- | --- |" + " ---: |" * 4]
    for name, options, cost, found in runs:
        figures = f"{cost.seconds:.1f} | {cost.gigabytes:.2f} | {found:.4g} | {found / reference - 1:+.1%}"
        lines.append(f"| {name} | {options and f'`{options}`'} | {figures} |")
    return "\n".join(lines) + "\n"


def plot(runs: list[Run], reference: float, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in dict.fromkeys(run.name for run in runs):
        own = [(run.cost.seconds, run.distortion) for run in runs if run.name == name]
        axes.plot(*zip(*own, strict=True), "o-" if name == OURS else "s", label=name)
    axes.axhline(MARGIN * reference, color="grey", linestyle=":", label="2% over faiss's 20 iterations")
    axes.set(xlabel="seconds, whole process", ylabel="distortion", title=title, xscale="log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.iqmeans", description=__doc__)
    parser.add_argument("points", type=Path, help="an .npy file, or MNIST-style images such as *-idx3-ubyte.gz")
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("--out", type=Path, default=Path("outputs/iqmeans"), help="where OUT.md and OUT.png go")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, scratch = args.points, Path(folder)
        if source.suffix == ".gz":
            content = gzip.decompress(source.read_bytes())
            images = np.frombuffer(content, np.uint8, offset=16).reshape(int.from_bytes(content[4:8]), -1)
            np.save(source := scratch / "images.npy", images.astype(np.float32))
        count, dim = np.load(source, mmap_mode="r").shape
        runs = list(run_each(source, args.k, scratch))
    reference = runs[RUNS.index(REFERENCE)].distortion
    args.out.parent.mkdir(parents=True, exist_ok=True)
    title = f"{count:,} x {dim}, k = {args.k:,}, {usable_cores()} cores"
    plot(runs, reference, title, args.out.with_suffix(".png"))
    args.out.with_suffix(".md").write_text(text := f"{title}\n\n{table(runs, reference)}")
    print(text)


if __name__ == "__main__":
    main()
