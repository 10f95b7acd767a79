"""Names of people or photos, as the integer codes that the numeric packages take."""

import re

import numpy as np
from numpy.typing import ArrayLike

from pairclust.formats.arrays import one_a_face

# Nothing, -1 however it is spelt, and the words that pandas, R, SQL and spreadsheets write for a missing value.
_UNKNOWN = re.compile(r"|[-\u2212]1([.,]0*)?([eE]\+?0+)?|\(1\)|1-|nan|NaN|NA|<NA>|#?N/A|n/a|None|null|NULL|\\N")


def encode_labels(labels: ArrayLike) -> np.ndarray:
    """Number the distinct labels from 0, and give -1 to those that are -1, empty or missing.

    Labels may be numbers or text. Whole numbers keep their order, and get the same codes when they come as text.
    """
    values = one_a_face(np.asarray(labels), "labels")
    if values.dtype.kind in "biuf":
        known = (values != -1) & ~np.isnan(values)
        codes = np.full(len(values), -1, np.int32)
        codes[known] = np.unique(values[known], return_inverse=True)[1]
        return codes
    texts = [" ".join(str(value).split()) for value in values.tolist()]
    names = sorted(sorted(name for name in set(texts) if not _UNKNOWN.fullmatch(name)), key=len)
    code_of = {name: code for code, name in enumerate(names)}
    return np.fromiter((code_of.get(text, -1) for text in texts), np.int32, len(texts))
