"""Repeated, interrupted and concurrent runs, stable ids, and forgetting."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from pairclust.embed import forget_faces, work
from pairclust.embed.cache import open_cache
from pairclust.embed.records import Found, Photo
from pairclust.errors import InputError
from pairclust.progress import shown_by
from pairclust.settings import Compute


def assert_same(faces, others):
    assert faces.ids.tolist() == others.ids.tolist()
    np.testing.assert_array_equal(faces.embeddings, others.embeddings)
    np.testing.assert_array_equal(faces.places.boxes, others.places.boxes)


def stored_bytes(cache):
    return b"".join(file.read_bytes() for file in cache.iterdir())


def test_a_repeated_run_reads_only_what_changed(embed, album, monkeypatch):
    first, read, original = embed(album), [], work.read_photo
    monkeypatch.setattr(work, "read_photo", lambda path: read.append(path) or original(path))
    assert_same(embed(album).faces, first.faces)
    assert (first.embedded, read) == (4, [])
    status = (album / "d.jpg").stat()
    Image.open(album / "a.jpg").save(album / "d.jpg", quality=50)
    os.truncate(album / "d.jpg", status.st_size)  # the same size and time, with another picture
    os.utime(album / "d.jpg", ns=(status.st_atime_ns, status.st_mtime_ns))
    (album / "b.jpg").unlink()
    again = embed(album)
    assert (again.embedded, set(read)) == (1, {str(album / "d.jpg")})
    assert np.isin(again.faces.ids, first.faces.ids).tolist() == [True, True, False]


def test_ids_survive_moving_renaming_and_retagging_even_without_the_cache(embed, album, cache, make):
    first = embed(album).faces
    moved = album.rename(album.with_name("moved"))
    (moved / "a.jpg").rename(moved / "a new name.JPEG")
    (moved / "b.jpg").write_bytes(make.tagged((moved / "b.jpg").read_bytes(), 1))
    assert embed(moved).embedded == 0
    assert_same(embed(moved).faces, first)
    shutil.rmtree(cache)
    assert_same(embed(moved, Compute(threads=1)).faces, first)


@pytest.mark.parametrize("tags", [(6, 1), (1, 6), (8, 6)])
def test_a_face_keeps_its_id_and_its_upright_embedding_when_the_orientation_is_edited(embed, album, make, tags):
    upright = embed(album / "a.jpg").faces.embeddings[0]
    sideways, ids = make.encode(Image.open(album / "a.jpg").rotate(90), "JPEG"), set()
    for tag in tags:
        (album / "a.jpg").write_bytes(make.tagged(sideways, tag))
        faces = embed(album / "a.jpg").faces
        ids.update(faces.ids)
    assert len(ids) == len(faces) == 1 and faces.embeddings[0] @ upright > 0.97


def test_copies_give_their_faces_once(embed, album, make):
    (album / "z.jpg").write_bytes(make.tagged((album / "a.jpg").read_bytes(), 1))
    shutil.copy(album / "a.jpg", album / "y.jpg")
    result = embed(album)
    assert result.embedded == len(set(result.faces.ids)) == len(result.faces) == 4
    assert result.copies == {str(album / name): str(album / "a.jpg") for name in ("y.jpg", "z.jpg")}


def test_another_model_or_setting_embeds_again_under_the_same_ids(embed, album):
    first = embed(album).faces
    results = [embed(album, recogniser=lambda crops, row=row: crops[:, row, :, 0]) for row in (30, 60)]
    results.append(embed(album, face_score=0.8))
    assert all(result.embedded == 4 and (result.faces.ids == first.ids).all() for result in results)
    assert len({first.embedder, *(result.faces.embedder for result in results)}) == 3


def test_an_interrupted_run_keeps_its_work(embed, album):
    def interrupt(steps, label, total):
        yield from (next(steps), next(steps))
        raise KeyboardInterrupt

    with shown_by(interrupt), pytest.raises(KeyboardInterrupt):
        embed(album, Compute(threads=1))
    assert embed(album).embedded == 2


def test_concurrent_runs_agree(embed, album, monkeypatch):
    monkeypatch.setattr("pairclust.embed.cache.SAVE_EVERY", 0)
    with ThreadPoolExecutor(3) as executor:
        for result in list(executor.map(embed, [album] * 3)):
            assert_same(result.faces, embed(album).faces)


def test_the_cache_is_private_names_no_file_and_stays_out_of_the_photos(embed, album, cache, monkeypatch):
    embed(album)
    assert [path.stat().st_mode & 0o077 for path in (cache, *cache.iterdir())] == [0, 0]
    assert b"album" not in stored_bytes(cache)
    monkeypatch.setenv("PAIRCLUST_CACHE", str(album / "cache"))
    with pytest.raises(InputError, match="among the photos"):
        embed(album)
    assert len(list(album.iterdir())) == 4


def test_a_damaged_cache_says_what_to_do(embed, album, cache):
    cache.mkdir()
    (cache / "faces.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"faces\.sqlite: .*Delete it"):
        embed(album)


def test_a_forgotten_face_does_not_return(embed, album, cache, make, caplog):
    first = embed(album).faces
    assert forget_faces(first.ids[:1]) == 1
    (album / "a.jpg").write_bytes(make.tagged((album / "a.jpg").read_bytes(), 3))
    for result in (embed(album), embed(album, face_score=0.8)):
        assert result.faces.ids.tolist() == first.ids[1:].tolist() and result.forgotten == 1
    assert "forgotten: 1" in caplog.text and forget_faces(first.ids[:1]) == 0
    assert [row.tobytes() in stored_bytes(cache) for row in first.embeddings] == [False, True, True, True]


def test_forgetting_leaves_no_bytes_and_binds_a_run_in_progress(cache, tmp_path):
    random = np.random.default_rng(0)
    embeddings = random.normal(size=(600, 1, 128)).astype(np.float32)
    photos = [Photo(random.bytes(10).hex(), 1, 100, 100) for _ in embeddings]
    with open_cache("recipe", tmp_path) as opened:
        for number, (photo, embedding) in enumerate(zip(photos, embeddings, strict=True)):
            opened.add_faces(photo, Found(np.array([[10, 10, 21, 21]]), np.ones(1), embedding))
            if number == 500:
                opened.save()
        forget_faces(f"{photo.id}-x20y20" for photo in photos[::2])
    stored = stored_bytes(cache)
    assert [row[0, :4].tobytes() in stored for row in embeddings] == [False, True] * 300


def test_forgetting_other_ids_creates_no_cache(cache):
    assert forget_faces([7, "face-7"]) == 0 and not cache.exists()
