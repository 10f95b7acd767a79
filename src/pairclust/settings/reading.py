"""How a file of embeddings is read, where the file alone does not say."""

from dataclasses import dataclass

from pairclust.settings.fields import setting, within


@dataclass(frozen=True)
class Reading:
    """How a file of embeddings is read, where the file alone does not say."""

    dim: int | None = setting(None, "The dimension of a .bin input, where it cannot be worked out.")
    embedding_columns: str | None = setting(
        None, "A table's column of vectors, or FIRST:LAST for one column a dimension. With no header, count from 1."
    )
    id_column: str | None = setting(None, "A table's column of face ids, or none.")
    label_column: str | None = setting(None, "The column of people in the label file, or else in INPUT, or none.")
    photo_column: str | None = setting(None, "A table's column that says which photo a face is from, or none.")
    track_column: str | None = setting(None, "A table's column that says which track a face is in, or none.")

    def __post_init__(self) -> None:
        within("dim", self.dim, 1)
