"""A library's operations. Those that link import Numba when they run, so that the others are instant."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pairclust.errors import InputError
from pairclust.formats import Faces, about
from pairclust.formats.files import AnyPath
from pairclust.library import corrections, folder, intake, views
from pairclust.library.corrections import Destination
from pairclust.library.history import History
from pairclust.library.migration import migrate
from pairclust.library.models import model_of
from pairclust.library.roll import Roll
from pairclust.library.store import reading, writing
from pairclust.library.views import Added, Match, Person, Snapshot
from pairclust.settings import Compute, Search
from pairclust.settings.library import Sharing

if TYPE_CHECKING:
    from pairclust.link import Model


class Library:
    """A folder of faces that grows, in which people keep their ids, names and corrections.

    Each call is one transaction, and nothing is held between calls. A change waits up to `wait` seconds for another.
    """

    def __init__(self, path: AnyPath, wait: float = Sharing.wait) -> None:
        self.path, self.wait = Path(path), Sharing(wait).wait
        with about(self.path):
            folder.check_usable(self.path)

    @property
    def embedder(self) -> str | None:
        """What made the embeddings, if the library has been started and told."""
        if not folder.is_library(self.path):
            return None
        with reading(self.path) as store:
            return store.fact("embedder")

    @property
    def model(self) -> Model:
        """What links the faces: the user's own model, or else this release's bundled one."""
        with reading(self.path) as store:
            return model_of(store)

    @contextmanager
    def _changing(self, afresh: bool = False) -> Iterator[Roll]:
        with writing(self.path, self.wait) as store:
            roll = Roll(store)
            yield roll
            roll.save(afresh)
            migrate(roll)

    def add(
        self,
        faces: Faces | np.ndarray,
        *,
        names: bool = False,
        embedder: str | None = None,
        model: Model | None = None,
        search: Search = Search(),
        compute: Compute = Compute(),
    ) -> Added:
        """Take in the faces that are new, and start the library if need be.

        With `names`, labels act as names. `embedder` says what made embeddings that do not say so themselves.
        `model` is for a new library only.
        """
        from pairclust.library import adding

        faces, codes = adding.encoded(faces, embedder, compute)
        adding.check_request(faces, names, model)
        with about(self.path):
            folder.create(self.path)
        with self._changing() as roll:
            return adding.add(roll, faces, codes, names, embedder, model, search, compute)

    def rebuild(self, model: Model | None = None, search: Search = Search(), compute: Compute = Compute()) -> None:
        """Cluster everything again, with `model` from now on if one is given."""
        from pairclust.library import adding

        with self._changing(afresh=True) as roll:
            adding.rebuild(roll, model, search, compute)

    def name(self, person: int, name: str) -> None:
        """Name a person, or take the name away with an empty one."""
        with self._changing() as roll:
            corrections.name(roll, int(person), name)

    def merge(self, first: int, second: int) -> int:
        """Make two people one. Returns the id that is kept: that of the named one, or else of the larger."""
        with self._changing() as roll:
            return corrections.merge(roll, int(first), int(second))

    def move(self, face: str | int, to: Destination) -> int:
        """Give the face with this id to a person, to a "new" one or to "nobody". Returns its person, or -1."""
        with self._changing() as roll:
            return corrections.move(roll, intake.row_of(roll.store, face), to)

    def split(self, staying: str | int, leaving: str | int) -> int:
        """Say that two faces of one person show two people. The others follow the likelier. Returns the new person."""
        with self._changing() as roll:
            return corrections.split(roll, *(intake.row_of(roll.store, face) for face in (staying, leaving)))

    def undo(self) -> str:
        """Take back the last correction that still stands, and say what it was."""
        with self._changing() as roll:
            return History(roll).undo()

    def forget(self, *, face: str | int | None = None, person: int | None = None, compute: Compute = Compute()) -> int:
        """Erase one face or one person for good. Returns how many faces that was, exact copies included."""
        from pairclust.library import forgetting

        if (face is None) == (person is None):
            raise InputError("say what to forget: either a face or a person.")
        with self._changing(afresh=True) as roll:
            if person is None:
                faces = np.array([intake.row_of(roll.store, face)])
            else:
                faces = corrections.faces_of(roll, int(person))
            faces = forgetting.with_copies(roll, faces)
            forgetting.forget(roll, faces, compute)
        return len(faces)

    def search(
        self, faces: Faces | np.ndarray, *, embedder: str | None = None, compute: Compute = Compute()
    ) -> list[Match]:
        """Who each face is. It changes nothing."""
        from pairclust.library import adding, searching

        faces, codes = adding.encoded(faces, embedder, compute)
        with reading(self.path) as store:
            intake.check_kind(store, faces, codes, embedder, adding=False)
            return searching.search(Roll(store), codes, compute)

    def people(self) -> list[Person]:
        """Everyone, the largest first."""
        with reading(self.path) as store:
            return views.people_of(Roll(store))

    def snapshot(self, embeddings: bool = True) -> Snapshot:
        """A copy of the whole state. Without `embeddings`, those of its faces have no columns."""
        with reading(self.path) as store:
            return views.snapshot_of(Roll(store), embeddings)
