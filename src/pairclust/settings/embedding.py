"""How photos become embeddings."""

from dataclasses import dataclass

from pairclust.settings.fields import setting


@dataclass(frozen=True)
class Embedding:
    """How photos become embeddings."""

    folder_labels: bool = setting(False, "Take each photo's folder name as the label of its most central face.")
