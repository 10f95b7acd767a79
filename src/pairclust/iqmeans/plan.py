"""s, w, T and the number of passes, where the settings leave them to follow from n and k."""

from math import ceil, isqrt, sqrt

from pairclust.settings import Quantising
from pairclust.settings.quantising import MAX_CODEWORDS

GRID_BYTES, SAMPLE_BYTES = 6 * 10**9, 2**28
HUGE = 30_000_000  # points


def codebook_size(settings: Quantising, n: int, dim: int, k: int) -> int:
    """s: about a hundred cells a centroid, unless there are too few points to fill them or too little memory."""
    affordable = isqrt(GRID_BYTES // (4 * dim)) if 4 * dim * n > GRID_BYTES else MAX_CODEWORDS
    return min(settings.codewords or min(128 + isqrt(100 * k), max(isqrt(4 * n), 256), affordable), n)


def sample_size(settings: Quantising, dim: int, k: int) -> int:
    """Points for the centroids to start from, and for the purge to see the clusters' shapes."""
    return max(min(40 * k, SAMPLE_BYTES // (4 * dim)), k) if settings.dynamic else k


def window(settings: Quantising, s: int, k: int) -> int:
    """w: a block has ten times a centroid's share of the cells, which is twice what its walk is likely to need."""
    return min(settings.window or ceil(s * sqrt(10 / k)), s)


def target(settings: Quantising, n: int, k: int) -> int:
    """T: five times a centroid's share of the points."""
    return min(settings.visit or ceil(5 * n / k), n)


def passes(settings: Quantising, n: int) -> int:
    """Four bring the distortion to that of k-means. The first gains most, and on a huge set each takes minutes."""
    return (4 if n <= HUGE else 1) if settings.refine is None else settings.refine


def memory_needed(n: int, dim: int, k: int, s: int) -> int:
    """Bytes for each point's cell and label, the table of slots, the cells and their visits, and the centroids."""
    return 12 * n + 4 * s * s + min(s * s, n) * (4 * dim + 160) + k * 32 * dim
