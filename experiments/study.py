"""What the experiments share: their input files, the training, and the scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from flows.hashes import file_hashes
from pairclust import link, metrics
from pairclust.cli.options import LabelFile
from pairclust.errors import InputError
from pairclust.formats import Faces, about, read_labelled_faces
from pairclust.settings import Compute, Mining, Search, Training

Row = dict[str, float | str]
F_SCORES = ("pairwise_f", "bcubed_f")


@dataclass(frozen=True)
class Data:
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Labelled embeddings to learn from.")]
    tests: Annotated[list[Path], typer.Argument(metavar="TEST...", help="Labelled embeddings of other people.")]
    train_labels: LabelFile = None
    test_labels: Annotated[list[Path] | None, typer.Option(help="A label file, once for each TEST.")] = None
    dim: Annotated[int | None, typer.Option(min=1, help="The dimension of .bin files, if need be.")] = None

    @cached_property
    def sets(self) -> list[tuple[Faces, np.ndarray]]:
        """The training set and then each test set. All are opened at once, so a bad file stops the run early."""
        if self.test_labels and len(self.test_labels) != len(self.tests):
            raise InputError(f"give --test-labels once for each of the {len(self.tests)} test files, or not at all.")
        files = [(self.train, self.train_labels), *zip_longest(self.tests, self.test_labels or [])]
        return [read_labelled_faces(faces, labels, self.dim) for faces, labels in files]

    def hashes(self) -> dict[str, str]:
        parts = ["train", *(f"test{number}" for number in range(1, len(self.sets)))]
        pairs = zip(parts, self.sets, strict=True)
        return {name: digest for part, (faces, _) in pairs for name, digest in file_hashes(part, faces.sources).items()}

    def learn(self, mining: Mining, training: Training, search: Search, compute: Compute) -> link.Trained:
        faces, labels = self.sets[0]
        with about(self.train):
            return link.learn(faces.embeddings, labels, mining, training, search, compute)

    def each_test(self) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
        """The file, the embeddings and the labels of each test set."""
        for path, (faces, labels) in zip(self.tests, self.sets[1:], strict=True):
            yield path, faces.embeddings, labels


def scores(truth: np.ndarray, predicted: np.ndarray, names: tuple[str, ...] = F_SCORES) -> dict[str, float]:
    every = metrics.evaluate(truth, predicted)
    return {name: every[name] for name in names}
