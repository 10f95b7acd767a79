"""Measure the report: the time to write and to open it, and how often its suggested pairs are one person.

python -m benchmarks.gallery speed [--faces 1000000] [--photos 50000]
python -m benchmarks.gallery pairs FILE.npz ...
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.measure import measure
from pairclust.compute import Pool
from pairclust.formats import Faces, read_faces, write_clusters
from pairclust.formats.faces import Places
from pairclust.link import cluster
from pairclust.report.centres import codes_of
from pairclust.report.people import rank_people
from pairclust.report.suggestions import likely_pairs
from pairclust.synthetic import generate

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


def right_pairs(embeddings: np.ndarray, truth: np.ndarray) -> tuple[int, int, int, int]:
    """How many pairs are suggested, expected to be right, right, and right among as many with the nearest centroids."""
    people, pool = rank_people(cluster(embeddings).labels), Pool()
    ones, rows = np.ones(len(truth), np.float32), np.arange(len(truth))
    main = sparse.csr_array((ones, (people.ranks, truth))).argmax(axis=1)
    ours = likely_pairs(codes_of(embeddings, pool), Faces(embeddings), people, None, pool)
    sums = sparse.csr_array((ones, (people.ranks, rows))) @ embeddings.astype(np.float32)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    first, second = np.divmod(np.argpartition(-np.triu(sums @ sums.T, 1), len(ours), None)[: len(ours)], len(sums))
    right = sum(int(main[pair.larger] == main[pair.smaller]) for pair in ours)
    return len(ours), round(sum(pair.probability for pair in ours)), right, int((main[first] == main[second]).sum())


def pairs(files: list[Path]) -> None:
    print("| set | suggested | expected | right | right by centroid cosine |\n| --- |" + " ---: |" * 4)
    for file in files:
        faces = read_faces(file)
        counts = right_pairs(faces.embeddings, np.asarray(faces.labels))
        print("|", " | ".join([file.parent.name, *map(str, counts)]), "|", flush=True)


def photo_places(folder: Path, faces: int, photos: int) -> Places:
    """The faces spread over grainy 12-megapixel JPEGs, which decode no faster than a camera's."""
    from PIL import Image

    rng = np.random.default_rng(0)
    smooth = Image.fromarray(rng.integers(30, 220, (90, 120, 3), np.uint8)).resize((4000, 3000))
    Image.fromarray(np.asarray(smooth) + rng.integers(0, 14, (3000, 4000, 1), np.uint8)).save(
        folder / "0.jpg", quality=90
    )
    paths = np.array([str(folder / f"{photo}.jpg") for photo in range(photos)], object)
    for path in paths[1:]:
        Path(path).hardlink_to(paths[0])
    boxes = np.c_[rng.uniform(0, 2400, (faces, 2)), np.full((faces, 2), 500)].astype(np.float32)
    return Places(paths[rng.integers(photos, size=faces)], boxes, np.ones(faces, np.float32))


def seconds_to_open(page: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector(".card")
        return time.perf_counter() - start


def speed(folder: Path, faces: int, photos: int) -> None:
    embeddings, truth = generate(faces, max(faces // 68, 1), 256)
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(faces) < 0.03, truth.max() + 1 + np.arange(faces), truth)  # 3% left on their own
    np.save(folder / "faces.npy", embeddings)
    np.save(folder / "truth.npy", truth)
    write_clusters(folder / "plain.csv", labels, rng.beta(20, 1, faces))
    write_clusters(folder / "photos.csv", labels, rng.beta(20, 1, faces), places=photo_places(folder, faces, photos))
    page, rest = folder / "report.html", ["--faces", folder / "faces.npy", "--labels", folder / "truth.npy"]
    command = [sys.executable, "-m", "pairclust", "report", "-o", page]
    measure([*command, folder / "plain.csv", *rest])  # compiles the kernels
    print("| input | seconds to write | GB | MB | seconds to open |\n| --- |" + " ---: |" * 4)
    inputs: dict[str, list[object]] = {
        "clusters alone": [folder / "plain.csv"],
        "with embeddings and labels": [folder / "plain.csv", *rest],
        "and with 12-megapixel JPEGs": [folder / "photos.csv", *rest],
    }
    for name, words in inputs.items():
        seconds, gigabytes = measure([*command, *words])
        size, opening = page.stat().st_size / 1e6, seconds_to_open(page)
        print(f"| {name} | {seconds:.1f} | {gigabytes:.2f} | {size:.1f} | {opening:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gallery", description=__doc__)
    parser.add_argument("what", choices=["speed", "pairs"])
    parser.add_argument("files", nargs="*", type=Path, help="For pairs: labelled embeddings.")
    parser.add_argument("--faces", type=int, default=1_000_000)
    parser.add_argument("--photos", type=int, default=50_000)
    args = parser.parse_args()
    if args.what == "pairs":
        pairs(args.files)
    else:
        with tempfile.TemporaryDirectory() as folder:
            speed(Path(folder), args.faces, args.photos)


if __name__ == "__main__":
    main()
