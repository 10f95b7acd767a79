"""Names of people or photos, as the integer codes that the numeric packages take."""

import re

import numpy as np
from numpy.typing import ArrayLike

from pairclust.formats.arrays import one_a_face

# Nothing, and the words that pandas, R, SQL and spreadsheets write for a missing value.
MISSING = re.compile(r"|nan|NaN|NA|<NA>|#?N/A|n/a|None|null|NULL|\\N")
_UNKNOWN = re.compile(rf"{MISSING.pattern}|[-\u2212]1([.,]0*)?([eE]\+?0+)?|\(1\)|1-")  # or -1, however it is spelt


def encode_labels(labels: ArrayLike) -> np.ndarray:
    """Number the distinct labels from 0, and give -1 to those that are -1, empty or missing.

    Labels may be numbers or text. Whole numbers keep their order, and get the same codes when they come as text.
    """
    return encode_names(labels)[0]


def encode_names(labels: ArrayLike, exact: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """`encode_labels`, and the text of each code. Unless `exact`, the kind and amount of inner space is ignored."""
    values = one_a_face(np.asarray(labels), "labels")
    if values.dtype.kind in "biuf":
        known = (values != -1) & ~np.isnan(values)
        codes = np.full(len(values), -1, np.int32)
        numbers, codes[known] = np.unique(values[known], return_inverse=True)
        return codes, np.array([str(number).removesuffix(".0") for number in numbers.tolist()], str)
    texts = list(map(str, values.tolist()))
    tidy = {text: text.strip() if exact else " ".join(text.split()) for text in set(texts)}
    names = sorted(sorted(name for name in set(tidy.values()) if not _UNKNOWN.fullmatch(name)), key=len)
    code_of = {name: code for code, name in enumerate(names)}
    return np.fromiter((code_of.get(tidy[text], -1) for text in texts), np.int32, len(texts)), np.array(names, str)


def within(videos: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """`VIDEO#NUMBER` for frames or tracks that each video numbers anew. It is empty where the number is unknown."""
    texts = (decode_names(*encode_names(values, exact=True)).tolist() for values in (videos, numbers))
    return np.array([number and f"{video}#{number}" for video, number in zip(*texts, strict=True)], object)


def decode_names(codes: np.ndarray, names: np.ndarray | None) -> np.ndarray:
    """The text of each code, which is empty for -1. Codes that have no names stand for themselves."""
    return codes if names is None else np.append(np.asarray(names, str), "")[codes]
