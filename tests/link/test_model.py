import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from pairclust.errors import InputError
from pairclust.link import Model, bundled_model
from pairclust.link.model import Schedule


def test_the_bundled_model_is_small_and_survives_a_round_trip():
    data = bundled_model().to_bytes()
    assert len(data) < 1_000_000
    assert Model.from_bytes(data).to_bytes() == data


@pytest.mark.parametrize(
    "data",
    [b"", b"\x80\x04pickle", bundled_model().to_bytes()[:-9], safetensors.numpy.save({"other": np.ones(3)})],
    ids=["empty", "pickle", "truncated", "another program's"],
)
def test_other_files_are_refused(data):
    with pytest.raises(InputError, match="not a pairclust model"):
        Model.from_bytes(data)


@pytest.mark.parametrize("schedule", [Schedule(steps=("dance",)), Schedule(loyalty=float("nan"))])
def test_an_impossible_schedule_is_refused(schedule):
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(replace(bundled_model(), schedule=schedule).to_bytes())


def test_a_newer_format_is_refused_as_such():
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        Model.from_bytes(safetensors.numpy.save({"x": np.ones(1)}, {"pairclust": json.dumps({"format": 99})}))
