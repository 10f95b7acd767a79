"""One value a face, such as an id, a name or a photo, and the integer codes that the numeric packages take for them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pairclust.errors import InputError

# Nothing, and the words that pandas, R, SQL and spreadsheets write for a missing value.
MISSING = re.compile(r"|nan|NaN|NA|<NA>|#?N/A|n/a|None|null|NULL|\\N")
_UNKNOWN = re.compile(rf"{MISSING.pattern}|[-\u2212]1([.,]0*)?([eE]\+?0+)?|\(1\)|1-")  # or -1, however it is spelt
_PADDING = 2**24  # characters, that text of one width may waste


def as_array(values: Any) -> np.ndarray:
    """Any array, sequence or PyTorch tensor, whatever its device, layout, type and gradient."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu().to_dense()
        narrow = tensor.is_quantized or (tensor.is_floating_point() and tensor.element_size() < 4)
        return (tensor.dequantize() if narrow else tensor).numpy()
    if isinstance(values, list | tuple):
        if any(isinstance(value, str) for value in values):
            return np.fromiter(values, object, len(values))
        return np.array([as_array(value) if hasattr(value, "detach") else value for value in values])
    if np.ma.is_masked(values):
        return values.astype(float if values.dtype.kind in "fiub" else object).filled(np.nan)
    return np.asarray(values)


def one_a_face(values: Any, name: str) -> np.ndarray:
    """`values`, of shape (N,) or (N, 1), as a flat array, with bytes decoded."""
    try:
        array = as_array(values)
    except ValueError, TypeError, RuntimeError:
        raise InputError(f"the {name} must be one number or text a face, and some hold several.") from None
    if array.ndim not in (1, 2) or array.shape[1:] not in ((), (1,)) or array.dtype.kind not in "biufSUOT":
        raise InputError(f"the {name} must be one number or text a face, not {array.dtype} of shape {array.shape}.")
    array = array.reshape(len(array))
    return np.strings.decode(array, "utf-8", "backslashreplace") if array.dtype.kind == "S" else array


def text_column(texts: Sequence[str]) -> np.ndarray:
    """NumPy's text, unless padding every row to the width of the longest would cost much more than objects do."""
    longest = max(map(len, texts), default=0)
    compact = longest * len(texts) <= _PADDING + 2 * sum(map(len, texts))
    return np.array(texts, f"U{max(longest, 1)}" if compact else object)


def as_texts(values: np.ndarray) -> list[str]:
    """As they are compared: without the space around them, and whole numbers without a fraction."""
    if values.dtype.kind == "f":
        return ["" if value != value else str(value).removesuffix(".0") for value in values.tolist()]
    return [str(value).strip() for value in values.tolist()]


def encode_labels(labels: ArrayLike) -> np.ndarray:
    """Number the distinct labels from 0, and give -1 to those that are -1, empty or missing.

    Labels may be numbers or text. Whole numbers keep their order, and get the same codes when they come as text.
    """
    return encode_names(labels)[0]


def encode_names(labels: ArrayLike, exact: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """`encode_labels`, and the text of each code. Unless `exact`, the kind and amount of inner space is ignored."""
    values = one_a_face(labels, "labels")
    if values.dtype.kind in "biuf":
        known = (values != -1) & ~np.isnan(values)
        codes = np.full(len(values), -1, np.int32)
        numbers, codes[known] = np.unique(values[known], return_inverse=True)
        return codes, text_column(as_texts(numbers))
    texts = list(map(str, values.tolist()))
    tidy = {text: text.strip() if exact else " ".join(text.split()) for text in set(texts)}
    names = sorted(sorted(name for name in set(tidy.values()) if not _UNKNOWN.fullmatch(name)), key=len)
    code_of = {name: code for code, name in enumerate(names)}
    return np.fromiter((code_of.get(tidy[text], -1) for text in texts), np.int32, len(texts)), text_column(names)


def within(videos: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """`VIDEO#NUMBER` for frames or tracks that each video numbers anew. It is empty where the number is unknown."""
    texts = (decode_names(*encode_names(values, exact=True)).tolist() for values in (videos, numbers))
    return np.array([number and f"{video}#{number}" for video, number in zip(*texts, strict=True)], object)


def decode_names(codes: np.ndarray, names: np.ndarray | None) -> np.ndarray:
    """The text of each code, which is empty for -1. Codes that have no names stand for themselves."""
    return codes if names is None else np.array([*map(str, names), ""], object)[codes]
