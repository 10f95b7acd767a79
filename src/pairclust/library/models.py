"""A library's model: a stored copy of the user's own, or a note that it follows the bundled one."""

import hashlib
from typing import TYPE_CHECKING

from pairclust.library.store import Store

if TYPE_CHECKING:
    from pairclust.link import Model

BUNDLED = "bundled"
# Format 1 stored a copy of the bundled model, and only ever of this one. This is its SHA-256.
BUNDLED_IN_FORMAT_1 = "fe84b525ccd17d9fde93c4cd58408d493609b2b35e76c897a7bae64b292a7eff"


def follows_bundled(store: Store) -> bool:
    stored = store.fact("model", BUNDLED)
    return stored == BUNDLED or hashlib.sha256(stored).hexdigest() == BUNDLED_IN_FORMAT_1


def model_of(store: Store) -> Model:
    from pairclust import link

    return link.bundled_model() if follows_bundled(store) else link.Model.from_bytes(store.fact("model"))


def keep_model(store: Store, model: Model | None) -> None:
    """A model from a file stays as it is, even if it equals this release's bundled one."""
    from pairclust import link

    store.note(model=BUNDLED if model is None or model is link.bundled_model() else model.to_bytes())


def fingerprint(model: Model) -> bytes:
    return hashlib.sha256(model.to_bytes()).digest()
