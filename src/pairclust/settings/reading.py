"""How a file of embeddings is read, where the file alone does not say."""

from dataclasses import dataclass
from typing import Literal

from pairclust.settings.fields import one_of, setting, within

NumberType = Literal["float16", "float32", "float64", "int8", "uint8", "int16"]


@dataclass(frozen=True)
class Reading:
    """How a file of embeddings is read, where the file alone does not say."""

    dim: int | None = setting(None, "The dimension of a .bin input, where it cannot be worked out.")
    embedding_columns: str | None = setting(
        None, "The column or array of vectors, or the dimensions as FIRST:LAST. Without names, count from 1."
    )
    id_column: str | None = setting(None, "A table's column of face ids, or none.")
    label_column: str | None = setting(None, "The column of people in the label file, or else in INPUT, or none.")
    photo_column: str | None = setting(None, "A table's column that says which photo a face is from, or none.")
    track_column: str | None = setting(None, "A table's column that says which track a face is in, or none.")
    dtype: NumberType | None = setting(None, "The type of the numbers in a column of bytes, hex or base64, or a .bin.")

    def __post_init__(self) -> None:
        within("dim", self.dim, 1)
        one_of("dtype", self.dtype or "float32", NumberType)
