"""Where the models' files come from: a folder that the user names, or Hugging Face."""

import os
from pathlib import Path
from typing import NamedTuple

from pairclust.embed.extra import needs_extra
from pairclust.errors import InputError
from pairclust.formats.files import about

IMAGE_MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


class Default(NamedTuple):
    name: str
    repository: str
    file: str

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.file}"


YUNET = Default("yunet", "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx")
SFACE = Default("sface", "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx")


def face_model(model: Default, folder: str | None) -> Path:
    if folder is None:
        both = " and ".join(each.address for each in (YUNET, SFACE))
        return fetch(model.repository, model.file, f"download {both} into one folder, and name it (--face-models)")
    with about(folder):
        files = sorted(file for file in Path(folder).expanduser().iterdir() if file.suffix.lower() == ".onnx")
        files = [file for file in files if model.name in file.name.lower() and not file.name.startswith(".")]
        files = [file for file in files if file.name == model.file] or files
        if len(files) != 1:
            raise InputError(
                f"{len(files) or 'no'} .onnx files have `{model.name}` in their name, and one must."
                f" Put {model.address} there."
            )
    return files[0]


def image_model(name: str) -> list[Path]:
    """The files of a Transformers model. Weights are taken as safetensors only, never as a pickle."""
    if os.path.isdir(name):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
        return [Path(name, file).absolute() for file in IMAGE_MODEL_FILES]
    return [fetch(name, file, "name a folder that holds the model") for file in IMAGE_MODEL_FILES]


def fetch(repository: str, file: str, remedy: str) -> Path:
    """The copy from an earlier run if there is one, with no use of the network."""
    with needs_extra("photos"):
        import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repository, file))
    except Exception as error:  # the client's errors, and its HTTP library's, share no base class
        cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(" (Request ID")[0].rstrip(".")
        raise InputError(
            f"cannot fetch {repository} from Hugging Face ({cause[:150]}). Try again, or {remedy}."
        ) from None
