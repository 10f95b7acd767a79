"""A photo in any of its formats, as upright RGB pixels."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pairclust.embed.extra import needs_extra
from pairclust.errors import InputError
from pairclust.formats.files import AnyPath, about

with needs_extra("photos"):
    from PIL import Image, ImageFile
    from pillow_heif import HeifImageFile

MAX_PIXELS = 256_000_000  # the largest phone cameras give 200 million
MAX_BYTES = 2**30
ORIENTATION = 0x0112  # the EXIF tag

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Image.init()
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # of damaged tags, which do no harm


class UnusablePhoto(InputError):
    """A fault of one file, which need not stop a run."""


def open_photo(path: AnyPath, scale: float = 1.0) -> Image.Image:
    """The photo, upright and in RGB, at no less than `scale` of its size. `info["full_size"]` is that size, upright."""
    with about(path):
        return decode(read_photo(path), scale)


@contextmanager
def decoding() -> Iterator[None]:
    """Decoders raise errors of any class on a damaged file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise UnusablePhoto(f"the photo is damaged ({' '.join(str(error).split()) or type(error).__name__}).") from None


def read_photo(path: AnyPath) -> bytes:
    path = Path(path)
    try:
        size = path.stat().st_size
        if not path.is_file():  # reading a pipe would never end
            raise UnusablePhoto("this is not a regular file.")
        if size > MAX_BYTES:
            raise UnusablePhoto(f"the file has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
        if not size:
            raise UnusablePhoto("the file is empty.")
        return path.read_bytes()
    except OSError as error:
        raise UnusablePhoto(f"the file cannot be read ({error.strerror}).") from None


def open_header(data: bytes) -> ImageFile.ImageFile:
    """The photo, not yet decoded. Its content says which format it is, since exports often misname them."""
    image = _open(data)
    if image.width * image.height > MAX_PIXELS:
        raise UnusablePhoto(
            f"the photo has {image.width:,} x {image.height:,} pixels, and the limit is {MAX_PIXELS:,}."
        )
    return image


def _open(data: bytes) -> ImageFile.ImageFile:
    # Image.open would refuse a 200-megapixel photo, unless its limit were lifted for the whole process.
    if data[4:8] == b"ftyp" and b"avif" not in data[8 : int.from_bytes(data[:4])]:
        return HeifImageFile(io.BytesIO(data))
    for name in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP"):
        reader, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            return reader(io.BytesIO(data), "")
    raise UnusablePhoto("this is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF or BMP photo.")


def orientation_tag(image: Image.Image) -> int:
    """The EXIF orientation, from 1 to 8. A photo whose tags are damaged is taken as it is stored."""
    try:
        orientation = image.getexif().get(ORIENTATION)
    except Exception:  # of any class, as in `decoding`
        return 1
    return int(orientation) if orientation in _TURNS else 1


@decoding()
def decode(data: bytes, scale: float = 1.0) -> Image.Image:
    header = open_header(data)
    header.decodermaxblock = 2**22  # between blocks, a thread must wait for the GIL
    image: Image.Image = header
    size = image.size
    if image.format in ("JPEG", "MPO"):  # the only formats that decode faster at a smaller size
        image.draft(None, (max(math.floor(size[0] * scale), 1), max(math.floor(size[1] * scale), 1)))
    image.load()
    orientation = orientation_tag(image)  # the HEIC and TIFF decoders have turned the photo, and cleared the tag
    image = _in_rgb(image)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    image.info["full_size"] = size[::-1] if orientation > 4 else size
    return image


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white
        grey = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        white = 65535 if image.mode.startswith("I;16") else grey.max() or 1
        image = Image.fromarray((grey * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
