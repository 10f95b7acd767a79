"""The settings of IQ-means."""

from dataclasses import dataclass

from pairclust.settings.fields import MAX_SEED, SEED_HELP, setting, within

MAX_CODEWORDS = 2**14


@dataclass(frozen=True)
class Quantising:
    """How IQ-means runs. What is None follows from the numbers of points and of centroids."""

    dynamic: bool = setting(False, "Purge centroids that overlap, so that k is only where the number starts.")
    refine: int | None = setting(None, "Passes over the true points, each against its nearby centroids only.")
    iterations: int = setting(20, "The most iterations on the grid.")
    codewords: int | None = setting(None, "s, the size of each of the two sub-codebooks.")
    window: int | None = setting(None, "w: a centroid searches a block of w x w cells.")
    visit: int | None = setting(None, "T: a centroid's search stops once it has met so many points.")
    overlap: float = setting(
        0.6, "tau: with --dynamic, the share of its overlap that a centroid must have with itself."
    )
    seed: int = setting(0, SEED_HELP)

    def __post_init__(self) -> None:
        within("refine", self.refine, 0, 1000)
        within("iterations", self.iterations, 1, 1000)
        within("codewords", self.codewords, 1, MAX_CODEWORDS)
        within("window", self.window, 1, MAX_CODEWORDS)
        within("visit", self.visit, 1)
        within("overlap", self.overlap, 0.01, 0.99)
        within("seed", self.seed, 0, MAX_SEED)
