"""One message for a package that is not installed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pairclust.errors import InputError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of packages that come with one of pairclust's extras."""
    # These packages read their switches as they are imported, and report on their use unless told not to.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")
    try:
        yield
    except ImportError as error:
        raise InputError(f"photos need the extra `{extra}` ({error}). In a clone: pip install '.[{extra}]'") from None
