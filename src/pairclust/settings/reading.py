"""How a file of embeddings is read, where the file alone does not say."""

from dataclasses import dataclass

from pairclust.settings.fields import setting, within


@dataclass(frozen=True)
class Reading:
    """How a file of embeddings is read, where the file alone does not say."""

    dim: int | None = setting(None, "The dimension of a .bin input, where it cannot be worked out.")

    def __post_init__(self) -> None:
        within("dim", self.dim, 1)
