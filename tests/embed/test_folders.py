"""Folders of photos, with the real detector."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pairclust import Embedding, embed_photos
from pairclust.embed.records import centres
from pairclust.errors import InputError


def by_file(faces):
    return {Path(path).name: face for path, face in zip(faces.places.paths, faces.ids, strict=True)}


def test_a_face_is_the_same_in_every_format_and_under_any_name(face_models, album, tmp_path, make):
    (folder := tmp_path / "forms").mkdir()
    image = Image.open(album / "a.jpg").crop((0, 20, 250, 230))
    deep = Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)
    files = {
        "UPPER.JPG": make.encode(image, "JPEG"),
        "turned.jpeg": make.tagged(make.encode(image.rotate(90, expand=True), "JPEG"), 6),
        "cmyk.jpg": make.encode(image.convert("CMYK"), "JPEG"),
        "progressive.jpg": make.encode(image, "JPEG", progressive=True),
        "misnamed.heic": make.encode(image, "PNG"),
        "<b>\n'ü.webp": make.encode(image, "WEBP"),
        os.fsdecode(b"caf\xe9.png"): make.encode(deep, "PNG"),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    faces = embed_photos(folder, Embedding(face_models=str(face_models))).faces
    assert sorted(by_file(faces)) == sorted(files) and len(faces) == len(set(faces.photos)) == len(files)
    assert (faces.embeddings @ faces.embeddings[0]).min() > 0.8
    assert abs(centres(faces.places.boxes) - (125, 105)).max() < 10
    assert all(face.startswith(faces.photo_ids[code]) for face, code in zip(faces.ids, faces.photos, strict=True))


def test_small_and_huge_faces_are_found_in_fifty_megapixels(embed, portraits, tmp_path):
    canvas, places = Image.new("RGB", (8192, 6144), "grey"), [(215, 7300, 300), (600, 7000, 3000), (6000, 0, 100)]
    for (side, left, top), portrait in zip(places, portraits, strict=False):
        canvas.paste(Image.open(portrait).resize((side, side)), (left, top))
    canvas.save(tmp_path / "large.jpg")
    boxes = embed(tmp_path / "large.jpg").faces.places.boxes
    assert len(boxes) == 3
    for (side, left, top), box in zip(places, boxes[boxes[:, 2].argsort()], strict=True):
        assert abs(centres(box) - (left + side / 2, top + side / 2)).max() < side / 10


def test_a_face_that_fills_the_photo_is_found_once(embed, portraits, tmp_path):
    for side in (48, 112, 2000):
        Image.open(portraits[0]).crop((80, 80, 170, 170)).resize((side, side)).save(tmp_path / f"{side}.jpg")
    assert embed(tmp_path).faces.photos.tolist() == [0, 1, 2]


def test_face_size_finds_tiny_faces(embed, portraits, tmp_path):
    canvas = Image.new("RGB", (8000, 400), "grey")
    canvas.paste(Image.open(portraits[0]).resize((64, 64)), (3680, 200))  # a face of 24 pixels, where two tiles meet
    canvas.save(tmp_path / "crowd.jpg")
    assert [len(embed(tmp_path, face_size=size).faces) for size in (160, 20)] == [0, 1]


def test_bad_files_are_listed_and_clutter_is_passed_over(embed, album, caplog):
    jpeg = (album / "a.jpg").read_bytes()
    for name, data in {"cut.jpg": jpeg[:3000], "cut too.jpg": jpeg[:3000], "empty.png": b"", "\x1b.jpg": b"x"}.items():
        (album / name).write_bytes(data)
    for name in ("@eaDir/a.jpg", ".thumbnails/a.jpg", "$RECYCLE.BIN/a.jpg", "._a.jpg", "film.mov", "../beside.jpg"):
        (album / name).parent.mkdir(exist_ok=True)
        (album / name).write_bytes(b"never read")
    for name, target in {"again": ".", "up": "..", "self": "self", "unmounted": "/nowhere", "0.jpg": "b.jpg"}.items():
        (album / name).symlink_to(target)
    Image.new("RGB", (300, 200), "blue").save(album / "sky.png")
    result = embed(album)
    skipped = sorted(Path(path).name for path in result.skipped)
    assert skipped == ["\x1b.jpg", "cut too.jpg", "cut.jpg", "empty.png", "self", "unmounted"]
    assert list(result.figures().values()) == [4, 5, 5, 1, 1, 6, 1]
    assert list(by_file(result.faces)) == ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    assert "cut.jpg: the photo is damaged" in caplog.text and "\x1b" not in "".join(caplog.messages)


def test_an_unreadable_file_or_folder_is_skipped(embed, album, monkeypatch):
    def refusing(function):
        def call(path):
            if Path(path).name in ("a.jpg", "locked"):
                raise PermissionError(13, "Permission denied")
            return function(path)

        return call

    (album / "locked").mkdir()
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))  # since tests may run as root
    monkeypatch.setattr(Path, "read_bytes", refusing(Path.read_bytes))
    result = embed(album)
    assert len(result.faces) == 3 and ["denied" in reason for reason in result.skipped.values()] == [True, True]


def test_a_linked_folder_is_followed_once(embed, album, tmp_path):
    (root := tmp_path / "root").mkdir()
    for name in ("one", "two"):
        (root / name).symlink_to(album)
    result = embed(root)
    assert len(result.faces) == 4 and not result.copies


def test_a_folder_with_nothing_to_embed_says_why(embed, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        embed(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no photos here.*\.heic"):
        embed(tmp_path)
    Image.new("RGB", (1, 3000)).save(tmp_path / "line.png")
    with pytest.raises(InputError, match=r"no face was found \(photos: 1"):
        embed(tmp_path).require_faces()


def test_folders_label_only_the_central_face_and_only_on_request(embed, album):
    pair = Image.new("RGB", (700, 250))
    pair.paste(Image.open(album / "a.jpg"), (0, 0))
    pair.paste(Image.open(album / "b.jpg"), (250, 0))
    for folder in ("007", "A/2024", "B/2024"):
        (album / folder).mkdir(parents=True)
    pair.save(album / "007" / "pair.jpg")
    (album / "a.jpg").rename(album / "A/2024/a.jpg")
    shutil.copy(album / "b.jpg", album / "B/2024")
    shutil.copy(album / "c.jpg", album / "007")
    shutil.copy(album / "c.jpg", album / "A")  # two folders claim it
    assert embed(album).faces.labels is None
    faces = embed(album, folder_labels=True).faces
    names = [faces.names[code] if code >= 0 else None for code in faces.labels]
    assert names == [None, None, "007", "A/2024", "B/2024", None]
