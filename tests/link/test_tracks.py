"""No track is cut, and tracks that share a frame stay apart, however the faces come to be linked."""

import csv
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairclust import InputError, PairClust
from pairclust.formats import Faces, read_model
from pairclust.library import Library, linking
from pairclust.library.store import reading
from pairclust.link import bundled_model, cluster
from pairclust.link.incremental import adding

STORED = Path(__file__).with_name("stored")
X = np.load(STORED / "faces.npz")["embeddings"].astype(np.float32)
MODELS = {"relational": bundled_model, "paper": lambda: read_model(STORED / "paper-1.safetensors")}
seeds = st.integers(0, 10**6)


def video(seed, count=24):
    """Embeddings, frames and tracks that contradict each other: a track may hold anyone, and a frame twins."""
    rng, rows, frames = np.random.default_rng(seed), [], []
    cast = rng.choice(len(X), 6)
    for _ in range(count):
        length, kind = rng.integers(1, 7), rng.integers(3)
        rows.append(rng.choice(len(X), length) if kind == 0 else np.full(length, rng.choice(cast)))
        frames.append(rng.integers(40) + np.arange(length))
    tracks = np.repeat(np.arange(count), list(map(len, rows)))
    x = X[np.concatenate(rows)]
    noise = rng.choice([0.002, 0.1, 0.3]) * X.std() * rng.standard_normal(x.shape, np.float32)
    return x + noise, np.concatenate(frames), tracks


def among_stills(x, frames, tracks):
    unknown = np.full(len(X), -1)
    return np.vstack([X, x]), np.r_[unknown, frames], np.r_[unknown, tracks]


def check(labels, frames, tracks):
    tracked = np.flatnonzero(tracks >= 0)
    assert len({(tracks[face], labels[face]) for face in tracked}) == len(set(tracks[tracked]))
    together = [(a, b) for a, b in combinations(tracked, 2) if frames[a] == frames[b]]
    assert all(labels[a] != labels[b] for a, b in together)


@pytest.mark.parametrize("method", MODELS)
@settings(max_examples=20)
@given(seed=seeds, count=st.sampled_from([1, 2, 5, 24]), stills=st.booleans())
def test_clustering_keeps_to_the_tracks(method, seed, count, stills):
    x, frames, tracks = among_stills(*video(seed, count)) if stills else video(seed, count)
    check(cluster(x, MODELS[method](), photos=frames, tracks=tracks).labels, frames, tracks)


@pytest.mark.parametrize("method", MODELS)
@settings(max_examples=10)
@given(seed=seeds, spare=st.sampled_from([0, 4096]))
def test_a_library_that_is_linked_in_part_keeps_to_the_tracks(method, seed, spare):
    x, frames, tracks = among_stills(*video(seed))
    names = np.array([f"clip#{frame}" for frame in range(50)])
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(linking, "WHOLE_UP_TO", 0)
        patch.setattr(adding, "SPARE", spare)
        library = Library(folder)
        for part in range(-1, 4):  # each add numbers its tracks from 0 again
            rows = np.flatnonzero(tracks // 6 == part)
            own = np.where(part < 0, -1, tracks[rows] % 6)
            library.add(Faces(x[rows], rows, photos=frames[rows], photo_ids=names, tracks=own), model=MODELS[method]())
        with reading(library.path) as store:
            assert store.fact("linked") == len(X)
        check(library.snapshot().labels, frames, tracks)
        library.rebuild()
        check(library.snapshot().labels, frames, tracks)


def test_the_embeddings_alone_would_cut_tracks_and_join_twins():
    x, frames, tracks = video(0)
    labels = cluster(x).labels
    assert len(set(zip(tracks, labels, strict=True))) > len(set(tracks))
    assert len(set(zip(frames, labels, strict=True))) < len(x)


def test_the_clusterer_takes_tracks_as_numbers_or_text():
    x, frames, tracks = among_stills(*video(0))
    labels = PairClust().fit_predict(x, photos=frames, tracks=tracks)
    check(labels, frames, tracks)
    texts = [None if track < 0 else f"track {track}" for track in tracks]
    assert np.array_equal(PairClust().fit(x, photos=frames, tracks=texts).labels_, labels)
    with pytest.raises(InputError, match="tracks"):
        PairClust().fit(x, tracks=tracks[1:])


def test_the_commands_take_tracks(command):
    x, frames, tracks = among_stills(*video(0))
    np.savez("video.npz", embeddings=x, photos=frames, tracks=tracks)
    assert command("library", "add", "lib", "video.npz").code == 0
    for words in ("cluster", "video.npz"), ("library", "export", "lib"):
        assert command(*words, "-o", "out.csv").code == 0
        rows = csv.DictReader(Path("out.csv").read_text().splitlines())
        check([row["cluster"] for row in rows], frames, tracks)
