"""The points, which may be larger than memory, as a stream of blocks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pairclust.compute import Pool, kernel, spans
from pairclust.errors import InputError
from pairclust.knn.codes import as_matrix
from pairclust.progress import track

BLOCK_VALUES = 2**25  # the more rows in a block, the more of them share each list of centroids
FARTHEST = 1e12  # in a frame's units; sums of squares of larger values could overflow float32


def float_type(kind: np.dtype) -> type:
    return np.float32 if np.can_cast(kind, np.float32) else np.float64


def block_rows(count: int, dim: int) -> int:
    return min(BLOCK_VALUES // dim, max(count // 16, 2**13))


class Frame(NamedTuple):
    """Coordinates in which the points are about 1 from 0, so that float32 serves whatever their offset and scale."""

    centre: np.ndarray
    scale: float  # a power of two

    @classmethod
    def around(cls, sample: np.ndarray) -> Frame:
        some = np.nan_to_num(sample[:: len(sample) // 1024 + 1].astype(float), posinf=0, neginf=0)
        centre = np.quantile(some, 0.5, axis=0, method="lower")
        reaches = np.abs(some - centre).max(axis=1)
        usual = np.median(reaches[reaches > 0]) if reaches.any() else 1
        return cls(centre, float(np.ldexp(1.0, -np.frexp(usual)[1])))

    def enter(self, rows: np.ndarray, out: np.ndarray) -> int:
        """Write `rows` to `out` in these coordinates. Returns the first row that has none, or -1."""
        for part in spans(len(rows), max(2**16 // rows.shape[1], 1)):
            values: np.ndarray = np.ascontiguousarray(rows[part], float_type(rows.dtype)).view()
            values.flags.writeable = False  # so that memory-mapped files do not need a second compilation
            if (bad := _enter(values, self.centre, self.scale, out[part])) >= 0:
                return part.start + bad
        return -1

    def leave(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(float) / self.scale + self.centre


@kernel
def _enter(rows: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray) -> int:
    for row in range(len(rows)):
        sound = True
        for column in range(len(centre)):
            value = out[row, column] = (rows[row, column] - centre[column]) * scale
            sound &= abs(value) < FARTHEST
        if not sound:
            return row
    return -1


class Piece(NamedTuple):
    """`shard[rows]`, which are the rows `numbers` of the file `name`."""

    shard: Any
    rows: slice | np.ndarray
    numbers: range | np.ndarray
    name: str


class Points:
    """Matrices, one after another. A shard is an array, or has a `shape`, gives rows for `[]`, and has a `path`."""

    def __init__(self, shards: Sequence[Any]) -> None:
        self.shards = [shard if hasattr(shard, "path") else as_matrix(shard) for shard in shards]
        self.starts = np.cumsum([0, *(shard.shape[0] for shard in self.shards)])
        self.dim = self.shards[0].shape[1]
        first = as_matrix(np.broadcast_to(self.shards[0][:1], (len(self), self.dim)))
        self.float_type = float_type(first.dtype)
        if any(shard.shape[1] != self.dim for shard in self.shards):
            raise InputError("the shards differ in their number of dimensions. Take them all from one embedder.")

    @classmethod
    def of(cls, points: np.ndarray | Points) -> Points:
        return points if isinstance(points, Points) else cls([points])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Frame]:
        """Up to `count` random points in random order, and the frame that they suggest and are given in."""
        numbers = np.sort(rng.choice(len(self), min(count, len(self)), replace=False, shuffle=False))
        pieces = [_loaded(piece) for piece in self._pieces(numbers)]
        frame = Frame.around(np.concatenate([piece.shard for piece in pieces]))
        return _read(pieces, frame)[rng.permutation(len(numbers))], frame

    def take(self, numbers: np.ndarray, frame: Frame) -> np.ndarray:
        """The points with these rising numbers."""
        return _read(list(self._pieces(numbers)), frame)

    def stream[T](
        self, function: Callable[..., T], common: tuple[Any, ...], frame: Frame, pool: Pool, label: str, *by_row: Any
    ) -> Iterator[tuple[slice, T]]:
        """Yield each block, and `function(*common, its points, *(array[block] for array in by_row))`.

        Blocks take no notice of where shards end, so the same points give the same result however they are stored.
        """
        blocks = spans(len(self), block_rows(len(self), self.dim))
        seen = pool.sees([shard.path for shard in self.shards if hasattr(shard, "path")])

        def task(block: slice) -> tuple[Any, ...]:
            pieces = self._pieces(range(block.start, block.stop))
            sent = [piece if seen and piece.name else _loaded(piece) for piece in pieces]
            return sent, *(array[block] for array in by_row)

        results = pool.map(_on_block, (function, common, frame), map(task, blocks), len(blocks))
        for result, block in zip(track(results, label, len(blocks)), blocks, strict=True):
            yield block, result

    def _pieces(self, numbers: range | np.ndarray) -> Iterator[Piece]:
        for shard, start, stop in zip(self.shards, self.starts[:-1], self.starts[1:], strict=True):
            name = str(getattr(shard, "path", ""))
            if isinstance(numbers, range):
                own = range(max(numbers.start, start) - start, min(numbers.stop, stop) - start)
                piece = Piece(shard, slice(own.start, own.stop), own, name)
            else:
                rows = numbers[slice(*np.searchsorted(numbers, (start, stop)))] - start
                piece = Piece(shard, rows, rows, name)
            if len(piece.numbers):
                yield piece


def _loaded(piece: Piece) -> Piece:
    return piece._replace(shard=np.asarray(piece.shard[piece.rows]), rows=slice(None))


def _read(pieces: list[Piece], frame: Frame) -> np.ndarray:
    out, start = np.empty((sum(len(piece.numbers) for piece in pieces), len(frame.centre)), np.float32), 0
    for shard, rows, numbers, name in pieces:
        if (bad := frame.enter(shard[rows], out[start : start + len(numbers)])) >= 0:
            raise InputError(
                f"row {numbers[bad]} (counting from 0){name and f' of {name}'} holds NaN, infinity, or a value over"
                f" {FARTHEST:.0e} times as far out as is usual. Remove it, or embed it again."
            )
        start += len(numbers)
    return out


def _on_block[T](
    function: Callable[..., T], common: tuple[Any, ...], frame: Frame, pieces: list[Piece], *rest: Any
) -> T:
    return function(*common, _read(pieces, frame), *rest)
