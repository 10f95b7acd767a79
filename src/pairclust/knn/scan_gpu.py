"""The GPU's block kernel. It returns exactly what `scan` does.

Tensor cores multiply in half precision. Only products that might be among the best, given their rounding error, are
kept, and those few are multiplied again as integers.
"""

import threading
import weakref
from collections.abc import Iterator

import numpy as np
import torch

from pairclust.compute import spans
from pairclust.compute.device import on_device
from pairclust.knn.cells import Cells
from pairclust.knn.keys import EMPTY, LOW

SLACK = 3e-3  # twice the worst rounding error of a half-precision product of unit rows
RUN = 32  # adjacent products whose maximum stands for them all in the filter
SURVIVORS = 2**24  # of the filter, at a time
RESCORE_VALUES = 2**27

_one_at_a_time = threading.Lock()
_resident: dict[int, torch.Tensor] = {}


def scan_gpu(
    device: str,
    queries: np.ndarray,
    base: np.ndarray,
    cells: Cells,
    k: int,
    skip_self: bool,
    rows: np.ndarray,
    probes: np.ndarray,
    floors: np.ndarray,
) -> np.ndarray:
    """`scan` on a device: all queries against all the cells that any of them probes, masked to each one's own."""
    with _one_at_a_time, torch.no_grad():
        used, places = torch.unique(on_device(np.array(probes, np.int64), device), return_inverse=True)
        probed = torch.zeros((len(rows), len(used)), dtype=torch.bool, device=device).scatter_(1, places, True)
        starts = _gather(cells.starts, used.clip(min=0))
        sizes = _gather(cells.starts, used + 1) - starts
        owners = torch.repeat_interleave(sizes)
        entries = torch.arange(len(owners), device=device) + (starts + sizes - sizes.cumsum(0))[owners]
        columns, masked = _gather(cells.members, entries).long(), not probed.all()

        own, floor = on_device(rows, device).long(), on_device(np.array(floors), device)
        left, best = _gather(queries, own), torch.full((len(rows), k), EMPTY, device=device)
        width = max(min(_free_bytes(device) // 16, 2**30) // max(len(rows), base.shape[1]) // RUN, 1) * RUN
        for start in range(0, len(columns), width):
            ids = columns[start : start + width]
            right = _gather(base, ids)
            scores = _half(left) @ _half(torch.nn.functional.pad(right, (0, 0, 0, -len(ids) % RUN))).T
            scores[:, len(ids) :] = -torch.inf
            if masked:
                scores[:, : len(ids)].masked_fill_(~probed[:, owners[start : start + width]], -torch.inf)
            for query, column in _promising(scores, torch.maximum(best[:, -1], floor), k + skip_self):
                keys = _products(left, query, right, column) << 32 | (LOW - ids[column])
                keep = (keys > floor[query]) & ((ids[column] != own[query]) | (not skip_self))
                _merge(best, query[keep], keys[keep])
        return best.cpu().numpy()


def _free_bytes(device: str) -> int:
    if device != "cuda":
        return 2**28
    return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()


def _gather(array: np.ndarray, rows: torch.Tensor) -> torch.Tensor:
    """`array[rows]` on the device. The array stays there while it lives if it fits, and else comes block by block."""
    if id(array) not in _resident:
        if 2 * array.nbytes > _free_bytes(rows.device.type):
            return torch.as_tensor(array[rows.cpu().numpy()], device=rows.device)
        _resident[id(array)] = torch.tensor(array, device=rows.device)
        weakref.finalize(array, _resident.pop, id(array))
    return _resident[id(array)][rows]


def _half(codes: torch.Tensor) -> torch.Tensor:
    return codes.half().mul_(2**-15)


def _promising(scores: torch.Tensor, floors: torch.Tensor, k: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """The places of the scores that might be above their row's floor and among its `k` best."""
    runs = scores.view(len(scores), -1, RUN)
    maxima, bars = runs.amax(2), (floors >> 32) * 2.0**-30
    if maxima.shape[1] >= k:  # k runs reach this maximum, so the k-th best does
        bars = torch.maximum(bars, maxima.topk(k, sorted=False).values.amin(1))
    bars = bars - SLACK
    passing = maxima >= bars[:, None]
    # Among copies nearly every score passes, so the rows are then taken a few at a time.
    for part in spans(len(scores), max(SURVIVORS // (RUN * max(int(passing.sum(1).max()), 1)), 1)):
        query, run = torch.nonzero(passing[part], as_tuple=True)
        query = query + part.start
        hit, place = torch.nonzero(runs[query, run] >= bars[query, None], as_tuple=True)
        yield query[hit], run[hit] * RUN + place


def _products(left: torch.Tensor, i: torch.Tensor, right: torch.Tensor, j: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(i)
    for part in spans(len(i), RESCORE_VALUES // left.shape[1]):
        out[part] = (left[i[part]].int() * right[j[part]]).sum(1, dtype=torch.int32)
    return out


def _merge(best: torch.Tensor, query: torch.Tensor, keys: torch.Tensor) -> None:
    """Add `keys` to the lists of their queries, which come in rising order."""
    if len(query):
        rows, owners = torch.unique_consecutive(query, return_inverse=True)
        places = torch.arange(len(query), device=best.device) - torch.searchsorted(query, query)
        new = best.new_full((len(rows), int(places.max()) + 1), EMPTY)
        new[owners, places] = keys
        best[rows] = torch.cat([best[rows], new], 1).topk(best.shape[1]).values
