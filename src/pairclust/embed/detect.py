"""Finding faces of every size, at a fraction of the cost of searching every pixel.

Small copies of the photo are searched for anything like a face. Each candidate is then cut out of the photo at the
size that suits the models, where a second look may raise its score, and gives its box and the landmarks for alignment.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from pairclust.embed.opencv import YuNet, cv2
from pairclust.embed.photos import Image, decode
from pairclust.embed.records import Photo, centres, overlaps, shared_areas
from pairclust.settings import Embedding

SCANNED_FACE = 20  # pixels: YuNet finds faces from about 10 to 300
LEAST_SCAN = 1000  # pixels on the long side; a smaller first scan would save little
LAST_SCAN = 320  # a copy that fits in this has no face that is too large for YuNet
STEP = 4  # between one copy and the next
TILE, OVERLAP = 2048, 192  # tiles bound the memory; a face that is larger than their overlap shows in the next copy
CANDIDATE = 0.6  # the share of the final score that a candidate needs
WINDOW = 224  # pixels, for twice the face's length, which leaves the face about as large as recognisers take it
# On LFW, YuNet scores an upright face at 0.89 to 0.95, and the same face turned at 0.04 less or lower, never over 0.9.
SURELY_UPRIGHT, TURNED_MARGIN, LEAST_TURNED = 0.9, 0.03, 0.8


class Detection(NamedTuple):
    box: np.ndarray  # in the photo as its orientation tag turns it
    window: np.ndarray  # the BGR pixels round the face, which is upright in them
    row: np.ndarray  # YuNet's, in the window: a box, five landmarks and a score


def detect(data: bytes, photo: Photo, scanner: YuNet, checker: YuNet, settings: Embedding) -> list[Detection]:
    """The faces of a photo, surest first. Two detectors are given because changing one's input size is slow.

    A scan may lie on its side or upside down with no tag to say so. So unless a face is surely upright, the other three
    ways are tried too, and the faces are those of the way in which the detector is surest.
    """
    scale = min(max(SCANNED_FACE / settings.face_size, LEAST_SCAN / max(photo.width, photo.height)), 1)
    decoded = [decode(data, scale)]  # and again, larger, if a candidate needs it

    def faces_when_turned(quarters: int) -> list[Detection]:
        seen = photo._replace(width=photo.height, height=photo.width) if quarters % 2 else photo
        rows = np.concatenate(list(_scan(_turned(decoded[0], quarters), seen, scale, scanner)))
        rows = rows[_distinct(rows[:, :4], rows[:, 14], CANDIDATE * settings.face_score)]
        if not len(rows) or (quarters and rows[0, 14] < settings.face_score):
            return []
        if (needed := min(WINDOW / 2 / rows[:, 2:4].max(1).min(), 1)) > decoded[-1].width / photo.width:
            decoded.append(decode(data, needed))
        image = _turned(decoded[-1], quarters)
        faces = [_look_again(image, seen, row, checker) for row in rows]
        boxes, scores = np.array([face.box for face in faces]), np.array([face.row[14] for face in faces])
        kept = _distinct(boxes, scores, settings.face_score)
        return [faces[at]._replace(box=_turned_back(boxes[at], seen, quarters)) for at in kept]

    faces = faces_when_turned(0)
    to_beat = max(_best_score(faces) + TURNED_MARGIN, LEAST_TURNED)
    for quarters in (1, 3, 2) if photo.orientation == 1 else ():
        if _best_score(faces) < SURELY_UPRIGHT and _best_score(turned := faces_when_turned(quarters)) > to_beat:
            faces, to_beat = turned, _best_score(turned)
    return faces


def _best_score(faces: list[Detection]) -> float:
    return float(faces[0].row[14]) if faces else 0


def _turned(image: Image.Image, quarters: int) -> Image.Image:
    """Anticlockwise."""
    return image.rotate(90 * quarters, expand=True) if quarters else image


def _turned_back(box: np.ndarray, seen: Photo, quarters: int) -> np.ndarray:
    (left, top, width, height), across, down = box, seen.width, seen.height
    for _ in range(quarters):
        left, top, width, height, across, down = down - top - height, left, height, width, down, across
    return np.array([left, top, width, height])


def _scan(image: Image.Image, photo: Photo, scale: float, scanner: YuNet) -> Iterator[np.ndarray]:
    """YuNet's rows for ever smaller copies, in pixels of the photo."""
    while True:
        size = math.ceil(photo.width * scale), math.ceil(photo.height * scale)
        image = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        pixels = _bgr(image)
        zoom = photo.width / size[0], photo.height / size[1]
        for top, left in product(*(range(0, max(side - OVERLAP, 1), TILE - OVERLAP) for side in pixels.shape[:2])):
            yield _moved(scanner(pixels[top : top + TILE, left : left + TILE]), (left, top), zoom)
        if max(size) <= LAST_SCAN:
            margin = max(size) // 4  # YuNet misses a face that fills its input
            framed = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
            yield _moved(scanner(framed), (-margin, -margin), zoom)
            return
        scale /= STEP


def _look_again(image: Image.Image, photo: Photo, candidate: np.ndarray, checker: YuNet) -> Detection:
    zoom = np.array([image.width / photo.width, image.height / photo.height])
    side = max(round(2 * candidate[2:4].max() * zoom[0]), 1)
    left, top = (centres(candidate) * zoom - side / 2).round().astype(int).tolist()
    window = _window(image, left, top, side)
    expected = _moved(_moved(candidate[None], (0, 0), zoom), (-left, -top), (WINDOW / side,) * 2)
    rows = checker(window)
    rows = rows[overlaps(expected[0, :4], rows[:, :4]) > 0.4]
    best = (rows if len(rows) else expected)[0]  # a face that is cut off may show in the first look alone
    row = np.append(best[:14], max(best[14], candidate[14]))
    box = _moved(_moved(row[None], (0, 0), (side / WINDOW,) * 2), (left, top), 1 / zoom)[0, :4]
    corners = np.clip([box[:2], box[:2] + box[2:]], 0, (photo.width, photo.height))
    return Detection(np.concatenate([corners[0], corners[1] - corners[0]]), window, row.astype(np.float32))


def _window(image: Image.Image, left: int, top: int, side: int) -> np.ndarray:
    """A square of the image at the size of a window, black where it lies outside."""
    corner, zoom = np.array([left, top] * 2), WINDOW / side
    part = ((np.array([0, 0, *image.size]) - corner) * zoom).clip(0, WINDOW)  # of the window, that the image covers
    x0, y0, x1, y1 = whole = [*map(math.ceil, part[:2]), *map(math.floor, part[2:])]
    window = np.zeros((WINDOW, WINDOW, 3), np.uint8)
    if x0 < x1 and y0 < y1:
        source = (np.array(whole) / zoom + corner).clip(0, image.size * 2)
        window[y0:y1, x0:x1] = _bgr(image.resize((x1 - x0, y1 - y0), Image.Resampling.BICUBIC, tuple(source), 2))
    return window


def _bgr(image: Image.Image) -> np.ndarray:
    return cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)


def _moved(rows: np.ndarray, shift: tuple[float, float], zoom: tuple[float, ...] | np.ndarray) -> np.ndarray:
    """YuNet's rows, shifted and then zoomed."""
    return (rows + np.array([*shift, 0, 0, *shift * 5, 0])) * np.array([*zoom] * 7 + [1])


def _distinct(boxes: np.ndarray, scores: np.ndarray, least: float) -> list[int]:
    """The boxes that score enough, best first, without those that show the same face as a better one."""
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        box = boxes[index]
        if scores[index] >= least and box[2:].min() >= 1 and not _repeats(box, boxes[kept]):
            kept.append(index)
    return kept


def _repeats(box: np.ndarray, better: np.ndarray) -> bool:
    """YuNet also takes a large part of a face for a face. A small box in a large one's corner may be someone behind."""
    overlap, within = overlaps(box, better), shared_areas(box, better) > 0.8 * box[2:].prod()
    return bool((overlap > np.where(within, 0.1, 0.3)).any())
