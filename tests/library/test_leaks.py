"""What must not get into a library, or stay in it."""

import numpy as np
import pytest

from pairclust import InputError
from pairclust.formats import Faces, Places
from pairclust.library import Library
from pairclust.synthetic import generate


def nearly(rows, cosine=0.9999):
    noise = np.random.default_rng(0).normal(size=rows.shape)
    return rows + noise * np.sqrt(2 * (1 - cosine) / rows.shape[1])


@pytest.mark.parametrize("again", [nearly, lambda rows: rows.astype(np.float16), lambda rows: (rows * 250).round()])
def test_faces_embedded_again_are_known_and_the_forgotten_stay_out(tmp_path, crowd, again):
    library = Library(tmp_path)
    library.add(crowd.x[:400])
    forgotten = library.forget(person=library.people()[0].id)
    added = library.add(again(crowd.x))
    assert (added.added, added.known, added.forgotten) == (200, 400 - forgotten, forgotten)


def test_another_frame_is_another_face_even_of_a_forgotten_person(tmp_path, crowd):
    library = Library(tmp_path)
    library.add(crowd.x[:400])
    library.forget(person=library.people()[0].id)
    assert library.add(nearly(crowd.x[:400], 0.95)).added == 400


def test_a_large_offset_does_not_make_copies_of_strangers(tmp_path, crowd):
    library = Library(tmp_path)
    library.add(crowd.x[:300] + 20)
    assert library.add(crowd.x[300:] + 20).added == 300


@pytest.mark.parametrize("spelling", ["Zoë Quill/{}.jpg", "party/zoe\u0308_quill_{}.jpg", "2024 ZoëQuill/{}.jpg"])
def test_a_forgotten_name_leaves_the_bystanders_and_does_not_return(tmp_path, crowd, look, spelling):
    own = crowd.y[:400] == crowd.y[0]
    named = own | (np.arange(400) < 50)
    paths = np.array(
        [f"/photos/{spelling if inside else 'other/{}.jpg'}".format(row) for row, inside in enumerate(named)]
    )
    places = Places(paths.astype(object), np.ones((400, 4)), np.ones(400))
    faces = Faces(crowd.x[:400], paths, photos=np.arange(400), photo_ids=paths, places=places)
    (library := Library(tmp_path)).add(faces)
    library.name(person := library.snapshot().labels[0], "Zoë Quill")
    left = 400 - library.forget(person=person)
    for _ in range(2):
        assert not any(b"quill" in data.lower() for data in look.files(library).values())
        kept = library.snapshot().faces
        assert len(kept) == left and np.count_nonzero(kept.places.paths) == (~named).sum()
        assert library.add(faces).added == 0


def test_a_name_that_is_a_word_or_part_of_another_name_costs_no_other_path(tmp_path, crowd):
    folders = np.array(["May", "May Lee", "May 2024", "Mayfair"])[
        np.where(crowd.y == crowd.y[0], 0, np.arange(600) % 4)
    ]
    places = Places(np.array([f"/photos/{name}/a.jpg" for name in folders], object), np.ones((600, 4)), np.ones(600))
    (library := Library(tmp_path)).add(crowd.faces(slice(600), places=places))
    library.name(person := library.snapshot().labels[0], "May")
    library.forget(person=person)
    assert {path.split("/")[2] for path in library.snapshot().faces.places.paths if path} == set(folders) - {"May"}


def test_another_embedder_is_refused_unless_the_user_vouches_for_it(tmp_path):
    ours, theirs = (
        generate(900, 300, 40, seed)[0] @ np.random.default_rng(seed).normal(size=(40, 128)) for seed in (0, 1)
    )
    (library := Library(tmp_path)).add(ours[:600])
    for call in library.add, library.search:
        with pytest.raises(InputError, match="another embedder"):
            call(theirs[:5])
    assert library.add(ours[600:]).added == 300
    assert library.add(theirs[:5], embedder="mine").added == 5


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [
        ("lfw-facenet", "lfw-dlib", True),
        ("lfw-sface", "cfp-facenet", True),
        ("lfw-dlib", "pins-sface", True),
        ("lfw-arcface", "rof-arcface", False),
        ("video-sface", "fiw-sface", False),
        ("cfp-facenet", "lfw-facenet", False),
    ],
)
def test_real_embedders_are_told_apart_and_other_photos_are_not(tmp_path, real_set, first, second, refused):
    (library := Library(tmp_path)).add(real_set(first, "train")[0][:500])
    if refused:
        with pytest.raises(InputError, match="another embedder"):
            library.add(real_set(second, "train")[0][:300])
    else:
        assert library.add(real_set(second, "train")[0][:300]).added > 290
