"""How photos become embeddings."""

from dataclasses import dataclass

from pairclust.errors import InputError
from pairclust.settings.fields import setting, within


@dataclass(frozen=True)
class Embedding:
    """How photos become embeddings."""

    folder_labels: bool = setting(False, "Take each photo's folder name as the label of its most central face.")
    face_models: str | None = setting(
        None, "A folder with the .onnx files of YuNet and SFace. By default they are fetched once from Hugging Face."
    )
    recogniser: str | None = setting(
        None, "In place of SFace: an ArcFace-style .onnx file, or a Python function as MODULE:NAME."
    )
    image_model: str | None = setting(
        None, "Embed whole pictures, not faces, with this Hugging Face model or folder, such as facebook/dinov2-small."
    )
    face_size: int = setting(80, "Look for faces down to this many pixels wide. Halving it takes four times as long.")
    face_score: float = setting(0.7, "Keep the faces to which the detector gives at least this score (0 to 1).")
    bgr: bool = setting(False, "Give the --recogniser its crops as BGR, not RGB, as AdaFace expects them.")

    def __post_init__(self) -> None:
        within("face_size", self.face_size, 10, 10_000)
        within("face_score", self.face_score, 0.1, 1)
        if self.image_model and self.recogniser:
            raise InputError("image_model embeds whole pictures, and recogniser embeds faces. Give one of them.")
