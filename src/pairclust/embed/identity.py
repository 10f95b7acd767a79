"""A photo's id: a hash of its coded picture, which neither its name, its tags nor a decoder's release can change.

Libraries store these ids, so what is hashed must never change.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pairclust.embed import heif
from pairclust.embed.photos import Image, decoding, open_header, orientation_tag
from pairclust.embed.records import PHOTO_ID_LENGTH, Photo

_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff]")


def identify(data: bytes) -> Photo:
    with decoding():
        image = open_header(data)
        digest = hashlib.sha256()
        for part in _coded_picture(data, image):
            digest.update(part)
        orientation = _orientation(data, image)
    turned = orientation > 4 and image.format not in ("HEIF", "TIFF")  # those two give the upright size themselves
    width, height = image.size[::-1] if turned else image.size
    return Photo(digest.hexdigest()[:PHOTO_ID_LENGTH], orientation, width, height)


def _coded_picture(data: bytes, image: Any) -> Iterable[bytes]:
    match image.format:
        case "JPEG" | "MPO":
            return _jpeg_parts(data)
        case "PNG":
            return (body for kind, body in _png_chunks(data) if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"))
        case "WEBP":
            return (body for kind, body in _webp_chunks(data) if kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"))
        case "HEIF" | "AVIF":
            return heif.coded_items(data)
        case "TIFF":
            return _tiff_parts(data, image.tag_v2)
    return [data]


def _orientation(data: bytes, image: Image.Image) -> int:
    if image.format == "HEIF":
        return heif.orientation(data)
    if image.format == "PNG" and [kind for kind, _ in _png_chunks(data)][-2:] == [b"IDAT", b"IEND"]:
        # No tag follows the pixels, so spare the decoding that Pillow does to look for one.
        image, image.info = Image.Image(), image.info
    return orientation_tag(image)


def _jpeg_parts(data: bytes) -> Iterator[bytes]:
    """The tables and the scans, without the APPn and comment segments or what phones append after the end."""
    at = 2
    while marker := _JPEG_MARKER.search(data, at):
        start, kind = marker.start(), marker[0][1]
        if kind == 0xDA:
            end = data.find(b"\xff\xd9", start)
            yield data[start : end if end > 0 else None]
            return
        at = marker.end() + int.from_bytes(data[start + 2 : start + 4])
        if kind < 0xE0:
            yield data[start:at]


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at, kind = 8, b""
    while at < len(data) and kind != b"IEND":
        size, kind = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
        if not kind.isalpha():  # the zeros of a copy that never finished
            return
        yield kind, data[at + 8 : at + 8 + size]
        at += size + 12


def _webp_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at < min(len(data), 8 + int.from_bytes(data[4:8], "little")):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        yield data[at : at + 4], data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def _tiff_parts(data: bytes, tags: Any) -> Iterator[bytes]:
    yield f"{tags[256]} x {tags[257]}".encode()
    starts, lengths = (tags[273], tags[279]) if 273 in tags else (tags[324], tags[325])  # strips, or else tiles
    yield from (data[start : start + length] for start, length in zip(starts, lengths, strict=True))
