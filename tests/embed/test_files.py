"""Decoding photos, and their ids. The stored HEIC files hold `make.quarters`, with orientations 1, 6 and 5."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

from pairclust.embed.identity import identify
from pairclust.embed.photos import MAX_BYTES, UnusablePhoto, decode, open_photo
from pairclust.embed.records import Photo, as_stored, as_upright, face_ids
from pairclust.errors import InputError

STORED = Path(__file__).parent / "stored"
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"]


def assert_alike(image, expected):
    assert (image.mode, image.size) == ("RGB", expected.size)
    assert abs(np.asarray(image, float) - np.asarray(expected.convert("RGB"))).mean() < 5


def upright(image, orientation):
    image = image.copy()
    image.getexif()[0x0112] = orientation
    return ImageOps.exif_transpose(image)


@pytest.mark.parametrize("format", FORMATS)
def test_every_orientation_comes_out_upright_and_keeps_the_id(format, make):
    plain = identify(make.encode(make.quarters, format))
    for orientation in range(1, 9):
        data = make.encode(make.quarters, format, exif=make.exif(orientation))
        image, expected = decode(data), upright(make.quarters, orientation)
        assert_alike(image, expected)
        assert image.info["full_size"] == expected.size
        assert identify(data) == (plain.id, orientation, *expected.size)
    assert identify(make.encode(make.quarters.rotate(180), format)).id != plain.id


@pytest.mark.parametrize(("name", "orientation"), [("plain", 1), ("turned", 6), ("mirrored", 5)])
def test_heic_is_turned_once_and_its_id_is_the_same_in_every_release(name, orientation, make):
    path, expected = STORED / f"{name}.heic", upright(make.quarters, orientation)
    assert_alike(open_photo(path), expected)
    assert identify(path.read_bytes()) == ("faa317e52e0dc2261d07", orientation, *expected.size)


def png_chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def test_tags_of_every_kind_leave_the_id_alone(make):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "<x/>")
    jpeg, png, webp = (make.encode(make.quarters, format) for format in FORMATS[:3])
    iptc = b"Photoshop 3.0\0" + jpeg  # with a whole thumbnail inside
    late = png[:-12] + png_chunk(b"eXIf", make.exif(6)[6:]) + png[-12:]
    edits = [
        (jpeg, make.encode(make.quarters, "JPEG", xmp=b"<x/>", comment="A comment", dpi=(300, 300))),
        (jpeg, jpeg[:2] + b"\xff\xed" + (len(iptc) + 2).to_bytes(2) + iptc + jpeg[2:] + b"a phone's video"),
        (jpeg, jpeg[:2] + b"\xff\xe1\0\x10Exif\0\0damaged!" + jpeg[2:]),
        (png, make.encode(make.quarters, "PNG", pnginfo=text)),
        (png, late),
        (webp, make.encode(make.quarters, "WEBP", xmp=b"<x/>")),
    ]
    for before, after in edits:
        assert identify(after).id == identify(before).id
        assert decode(after).size == identify(after)[2:]
    assert identify(late).orientation == 6


def test_colour_modes(make):
    colour, grey = make.quarters, make.quarters.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    cases = [(grey, "JPEG", grey), (colour.convert("CMYK"), "JPEG", colour), (colour.convert("CMYK"), "TIFF", colour)]
    cases += [(deep, "PNG", grey), (deep, "TIFF", grey), (colour.quantize(), "PNG", colour), (colour, "BMP", colour)]
    cases += [(Image.new("RGBA", (9, 9)), "PNG", Image.new("RGB", (9, 9), "white"))]
    floats = Image.fromarray(np.array([[0, 0.5], [1, np.nan]], np.float32))
    assert np.asarray(decode(make.encode(floats, "TIFF")))[..., 0].tolist() == [[0, 128], [255, 0]]
    for image, format, expected in cases:
        assert_alike(decode(make.encode(image, format)), expected)


@given(st.integers(1, 300), st.integers(1, 300), st.floats(0.01, 1))
def test_a_small_decode_is_never_too_small(make, width, height, scale):
    image = decode(make.tagged(make.encode(Image.new("RGB", (width, height)), "JPEG"), 6), scale)
    assert image.info["full_size"] == (height, width)
    assert image.width >= int(height * scale) and image.height >= int(width * scale)


def test_what_is_too_large_or_no_file_is_refused_unread(tmp_path, make):
    png = make.encode(make.quarters, "PNG")
    (tmp_path / "bomb.png").write_bytes(png[:8] + png_chunk(b"IHDR", (10**5).to_bytes(4) * 2 + png[24:29]) + png[33:])
    (tmp_path / "huge.jpg").touch()
    os.truncate(tmp_path / "huge.jpg", MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.jpg")
    reasons = {"bomb.png": "100,000 x 100,000", "huge.jpg": "limit", "pipe.jpg": "regular", "absent.jpg": "No such"}
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=f"{name}: .*{reason}"):
            open_photo(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.sampled_from([*FORMATS[:4], "HEIC"]), st.floats(0, 0.999), st.integers(0, 255), st.booleans())
def test_a_damaged_file_decodes_or_is_refused(make, format, where, byte, cut):
    data = (STORED / "turned.heic").read_bytes() if format == "HEIC" else make.encode(make.quarters, format)
    at = int(where * min(len(data), 900))
    data = data[:at] + bytes([byte]) + (b"" if cut else data[at + 1 :])
    with suppress(UnusablePhoto):
        if np.prod(identify(data)[2:]) < 10**6:
            assert decode(data).mode == "RGB"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_follows_its_pixels_when_the_photo_is_turned(orientation):
    (stored := Image.new("L", (100, 50))).paste(255, (10, 5, 30, 15))
    turned = upright(stored, orientation)
    left, top, right, bottom = turned.getbbox()
    box, photo = np.array([[left, top, right - left, bottom - top]]), Photo("", orientation, *turned.size)
    np.testing.assert_allclose(as_stored(box, photo), [[0.1, 0.1, 0.2, 0.2]])
    np.testing.assert_allclose(as_upright(as_stored(box, photo), photo), box)


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2), min_size=1, max_size=30, unique=True), st.data())
def test_faces_in_a_dense_crowd_keep_distinct_ids_when_more_are_found(cells, data):
    photo, boxes = Photo("p", 1, 1, 1), np.array([[x, y, 1, 1] for x, y in cells]) * 0.004
    first = data.draw(st.integers(0, len(cells)))
    known = face_ids(photo, boxes[first:], {})
    ids = face_ids(photo, boxes + 0.0003, dict(zip(known, boxes[first:], strict=True)))
    assert ids[first:] == known and len(set(ids)) == len(ids)
