from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled embeddings, which is kept beside the checkout."""
    if not REAL_DATA.parent.exists():
        pytest.skip("the real sets are not distributed with the project, and ../shared is absent")
    return REAL_DATA


@pytest.fixture(scope="session")
def real_set(real_data):
    """`real_set("cfp-arcface", "train")` gives that file's (embeddings, labels)."""

    def load(name, part):
        with np.load(real_data / name / f"{part}.npz") as arrays:
            return arrays["embeddings"], arrays["labels"]

    return load
