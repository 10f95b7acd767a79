"""What every reader gives, whatever the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Contents:
    """A file's columns and its embeddings, not yet checked."""

    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # by name, each with one value a row
    roles: Mapping[str, str] = field(default_factory=dict)  # such as "labels", and the name of that column
    embeddings: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # of the filled rows
    filled: np.ndarray | None = None  # whether each row has an embedding; None if all do
    dimensions: tuple[str, ...] = ()  # the columns' names, where each dimension had one
    embedder: str | None = None

    def get(self, role: str) -> np.ndarray | None:
        return self.columns[self.roles[role]] if role in self.roles else None
