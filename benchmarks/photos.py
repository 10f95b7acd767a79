"""Photos per second on 12-megapixel JPEGs, beside a plain loop over the same models, and the faces that each finds.

The JPEGs are made from a folder of portraits, pasted at many sizes on a background with the grain of a photograph.
"""

import argparse
import os
import resource
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.measure import measure
from pairclust.embed import hub
from pairclust.embed.align import align
from pairclust.embed.function import import_function
from pairclust.settings import Embedding

WIDTH, HEIGHT = 4000, 3000
FACE_SHARE = 0.37  # of a portrait's width, as in LFW
BANDS = (30, 50, 80, 160, 400, 1200)  # face widths in pixels


def _read(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path)))


def scene(
    portraits: list[Path], widths: list[float], random: np.random.Generator
) -> tuple[np.ndarray, list[list[float]]]:
    """BGR pixels with a portrait for each face width that fits, and the centre and width of each such face."""
    layers = (random.normal(0, 70 * side**-0.35, (side * 3 // 4, side, 3)) for side in (8, 40, 200, 1000))
    canvas: Any = sum(cv2.resize(layer.astype(np.float32), (WIDTH, HEIGHT)) for layer in layers) + np.float32(120)
    taken, faces = np.zeros((HEIGHT, WIDTH), bool), []
    for width in sorted(widths, reverse=True):
        side = min(round(width / FACE_SHARE), HEIGHT)
        for left, top in random.integers(0, (WIDTH - side + 1, HEIGHT - side + 1), (20, 2)):
            if not taken[area := np.s_[top : top + side, left : left + side]].any():
                portrait = _read(portraits[random.integers(len(portraits))])
                method = cv2.INTER_AREA if side < len(portrait) else cv2.INTER_CUBIC
                canvas[area], taken[area] = cv2.resize(portrait, (side, side), interpolation=method), True
                faces.append([left + side / 2, top + side / 2, side * FACE_SHARE])
                break
    canvas += 4 * random.standard_normal((HEIGHT, WIDTH, 1), np.float32)
    return canvas.clip(0, 255).astype(np.uint8), faces


def make_photos(portraits: Path, folder: Path, count: int) -> np.ndarray:
    """Returns a row for each pasted face: its photo's number, its centre and its width."""
    files, random, rows = sorted(portraits.rglob("*.jpg")), np.random.default_rng(0), []
    for number in range(count):
        widths = np.geomspace(BANDS[0], BANDS[-1], 1000)[random.integers(1000, size=random.integers(6))]
        pixels, faces = scene(files, widths.tolist(), random)
        cv2.imwrite(str(folder / f"{number}.jpg"), pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])
        rows += [[number, *face] for face in faces]
    return np.array(rows)


def plain_loop(folder: Path, settings: Embedding) -> np.ndarray:
    """Read, detect, align and embed, one photo after another, with OpenCV on every core."""
    yunet = hub.face_model(hub.YUNET, settings.face_models)
    detector = cv2.FaceDetectorYN.create(str(yunet), "", (WIDTH, HEIGHT), settings.face_score)
    function = import_function(settings.recogniser) if settings.recogniser else None
    if not function:
        sface = cv2.FaceRecognizerSF.create(str(hub.face_model(hub.SFACE, settings.face_models)), "")
    found = []
    for file in sorted(folder.iterdir()):
        pixels = _read(file)
        rows = detector.detect(pixels)[1]
        for row in [] if rows is None else rows:
            _ = function(align(pixels, row)[None]) if function else sface.feature(sface.alignCrop(pixels, row))
            found.append(_face(file, row))
    return np.array(found)


def _face(photo: Path, box: np.ndarray) -> list[float]:
    return [int(photo.stem), box[0] + box[2] / 2, box[1] + box[3] / 2, box[2]]


def among(faces: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each face, whether one of `others` is in the same place, at about the same size."""
    same = (faces[:, None, 0] == others[:, 0]) & (abs(np.log2(faces[:, None, 3] / others[:, 3])) < 1)
    return (same & (abs(faces[:, None, 1:3] - others[:, 1:3]).max(2) < faces[:, None, 3] / 2)).any(1)


def inside(faces: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each face, whether its centre lies in a larger one of `others`."""
    larger = (faces[:, None, 0] == others[:, 0]) & (faces[:, None, 3] < others[:, 3])
    return (larger & (abs(faces[:, None, 1:3] - others[:, 1:3]).max(2) < others[:, 3] / 2)).any(1)


def timed(name: str, command: list[object], photos: int) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, gigabytes = measure([sys.executable, "-m", *command])
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{name}: {photos / seconds:.2f} photos a second, {seconds:.1f} s, {cpu:.1f} CPU s, {gigabytes:.1f} GB")
    return seconds


def compare(args: argparse.Namespace, scratch: Path) -> None:
    from pairclust.formats import read_faces

    (folder := scratch / "photos").mkdir()
    pasted = make_photos(args.portraits, folder, args.photos)
    os.environ["PAIRCLUST_CACHE"] = str(scratch / "cache")
    models = [
        f"--{name.replace('_', '-')}={value}" for name in ("face_models", "recogniser") if (value := vars(args)[name])
    ]
    slow = timed("plain loop", ["benchmarks.photos", folder, "--loop", scratch / "loop.npy", *models], args.photos)
    command = ["pairclust", "embed", folder, "-o", scratch / "faces.npz", *models]
    fast = timed("pairclust embed", command, args.photos)
    timed("pairclust embed, again", command, args.photos)
    places, loop = read_faces(scratch / "faces.npz").places, np.load(scratch / "loop.npy")
    assert places is not None
    ours = np.array([_face(Path(path), box) for path, box in zip(places.paths, places.boxes, strict=True)])
    large = loop[loop[:, 3] >= 80]
    lost = large[~among(large, ours)]
    part = inside(lost, ours)
    print(f"{slow / fast:.1f} times as fast")
    print(f"of the loop's {len(large)} boxes of 80 px or more, pairclust has {len(large) - len(lost)};")
    print(f"{part.sum()} more are parts of a face that it finds whole, and {(~part).sum()} are not")
    for low, high in pairwise(BANDS):
        band = pasted[(low <= pasted[:, 3]) & (pasted[:, 3] < high)]
        found = f"loop {among(band, loop).sum()}, pairclust {among(band, ours).sum()}"
        print(f"{low} to {high} px: {len(band)} pasted, {found}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.photos", description=__doc__)
    parser.add_argument("portraits", type=Path, help="a folder tree of square JPEGs, each with a face in its centre")
    parser.add_argument("--photos", type=int, default=60)
    parser.add_argument("--face-models", help="as for `pairclust embed`")
    parser.add_argument("--recogniser", help="MODULE:FUNCTION, in place of SFace")
    parser.add_argument("--loop", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.loop:
        settings = Embedding(face_models=args.face_models, recogniser=args.recogniser)
        np.save(args.loop, plain_loop(args.portraits, settings))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(args, Path(scratch))


if __name__ == "__main__":
    main()
