import io
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pairclust.embed import embed_photos
from pairclust.settings import Compute, Embedding


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache") / "pairclust"
    monkeypatch.setenv("PAIRCLUST_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def portraits(real_data):
    """Photos of different people that show one face each."""
    return [real_data / "photos" / f"p{person:02}" / "00.jpg" for person in (1, 4, 6, 7)]


@pytest.fixture
def album(portraits, tmp_path):
    (folder := tmp_path / "album").mkdir()
    for name, portrait in zip("abcd", portraits, strict=True):
        shutil.copy(portrait, folder / f"{name}.jpg")
    return folder


def _thumbnails(crops):
    small = crops.reshape(len(crops), 7, 16, 7, 16, 3).mean((2, 4, 5)).reshape(len(crops), -1)
    return small - small.mean(1, keepdims=True)


@pytest.fixture(scope="session")
def embed(face_models):
    """`embed_photos` with the real detector, and a recogniser that only shrinks the aligned crop."""

    def run(path, compute=Compute(), recogniser=_thumbnails, **settings):
        named, function = (recogniser, None) if isinstance(recogniser, str) else (None, recogniser)
        settings = Embedding(face_models=str(face_models), recogniser=named, **settings)
        return embed_photos(path, settings, compute, recogniser=function)

    return run


def _exif(orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = orientation, "A caption"
    return exif.tobytes()


def _encode(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def _tagged(jpeg, orientation):
    exif = _exif(orientation)
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]


@pytest.fixture(scope="session")
def make():
    """Ways to make files, and `quarters`: a picture that is red, green, blue and grey, in reading order."""
    colours = np.array([[(220, 40, 40), (40, 220, 40)], [(40, 40, 220), (128, 128, 128)]], np.uint8)
    quarters = Image.fromarray(colours.repeat(32, 0).repeat(48, 1))
    return SimpleNamespace(exif=_exif, encode=_encode, tagged=_tagged, quarters=quarters)
