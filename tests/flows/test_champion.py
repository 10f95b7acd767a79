"""Promotion and rollback. The models' quality is set by hand: the bundled one, and copies made worse."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pairclust
from flows import champion, contest, sets, store
from flows.champion import challenge, roll_back
from flows.demo import write_demo
from flows.hashes import face_marks
from flows.params import load_params
from flows.registry import NOBODY, register
from flows.tracking import tracked_run
from pairclust import Compute, InputError
from pairclust.formats import read_model
from pairclust.link import bundled_model

CHAMPION = "models:/pairclust@champion"


def shifted(shift):
    """The bundled model, with `shift` added to the logit of every pair. At -50 it links nobody."""
    *hidden, (weights, biases) = bundled_model().layers
    return replace(bundled_model(), layers=(*hidden, (weights, biases + shift)))


def enter(model, marks=NOBODY):
    with tracked_run(None, "pairclust"):
        return challenge(register(model.to_bytes(), "pairclust", marks, demo=False), Compute())


def reigning():
    return read_model(CHAMPION).to_bytes()


@pytest.fixture
def ingested(here):
    here.stages("ingest")
    return here


@pytest.fixture
def beatable(ingested, monkeypatch):
    """As if the bundled model were a poor one."""
    for module in ("champion", "registry"):
        monkeypatch.setattr(f"flows.{module}.bundled_model", lambda: shifted(-50))
    return ingested


def test_a_worse_or_an_equal_model_is_not_promoted(ingested):
    verdict, scores = enter(shifted(-50))
    assert verdict.startswith("Not promoted")
    assert scores["challenger"] < scores["champion"] == scores["bundled"]
    scores = enter(shifted(1e-4))[1]
    assert (scores["challenger"], scores["promoted"]) == (scores["champion"], 0)
    assert reigning() == bundled_model().to_bytes()


def test_beating_a_champion_that_is_worse_than_the_bundled_model_is_not_enough():
    assert not contest.wins({"challenger": 0.8, "champion": 0.7, "bundled": 0.9})
    assert contest.wins({"challenger": 0.9, "champion": 0.7, "bundled": 0.9})


def test_a_better_model_is_promoted_and_used_until_it_is_rolled_back(beatable):
    better, tracking = shifted(0.01), load_params().tracking
    assert enter(better)[0].startswith("Promoted in place of models:/pairclust/2")
    assert reigning() == better.to_bytes()
    beatable.set(ingest={"train": None})
    beatable.stages("ingest", "knn", "train")
    assert store.MODEL.read_bytes() == better.to_bytes()
    assert not champion.has_changed(tracking)

    assert "is now version 2" in beatable.run("make", "rollback")
    assert reigning() == shifted(-50).to_bytes()
    assert champion.has_changed(tracking)
    assert "was rolled back" in enter(better)[0]
    with pytest.raises(InputError, match="no earlier champion"):
        roll_back()
    with pytest.raises(InputError, match="no version 9"):
        roll_back("to=9")
    with pytest.raises(InputError, match="takes to=VERSION"):
        roll_back("1")
    roll_back("to=1")
    assert reigning() == better.to_bytes()


def test_people_whom_a_model_was_trained_on_do_not_judge_it(beatable):
    verdict, _ = enter(shifted(0.01), face_marks(sets.load_array("validation")))
    assert "0 validation people are new to both models" in verdict
    assert reigning() == shifted(-50).to_bytes()


def test_a_demo_model_never_stands_among_real_ones(ingested):
    enter(shifted(-50))
    write_demo()
    with np.load("data/demo/train.npz") as demo:  # a part of it, under another name and in another type
        np.savez("data/mine/train.npz", embeddings=demo["embeddings"][:300].astype("f8"), labels=demo["labels"][:300])
    shutil.copy("data/demo/test.npz", "data/mine")
    ingested.stages("ingest")
    assert champion.model_name(load_params().tracking) == "pairclust-demo"
    with tracked_run(None, "pairclust"), pytest.raises(InputError, match="holds models of real data"):
        register(shifted(1).to_bytes(), "pairclust", NOBODY, demo=True)


def test_a_tracking_server_that_is_down_loses_no_training(here, capsys):
    here.set(tracking={"uri": f"http://user:hunter2@127.0.0.1:{here.free_port()}"})
    assert here.stages().passing
    error = capsys.readouterr().err
    assert "does not answer" in error
    assert "hunter2" not in error
    trained = store.MODEL.read_bytes()
    here.set(tracking={"uri": None})
    here.stages("record")
    assert read_model(store.load_json(store.RUN)["model_uri"]).to_bytes() == trained


def test_an_address_that_leads_to_no_sound_model_says_why(ingested):
    enter(shifted(-50))
    for address, message in (
        ("models:/pairclust", "models:/NAME@ALIAS"),
        ("models:/pairclust@best", "It has pairclust@champion"),
        ("models:/other/1", "no such model"),
    ):
        with pytest.raises(InputError, match=message):
            read_model(address)
    for file in Path("mlruns").rglob("*.safetensors"):
        pairclust.write_model(file, shifted(3))
    with pytest.raises(InputError, match="not the file that was registered"):
        read_model(CHAMPION)
    Path("mlflow.db").unlink()
    with pytest.raises(InputError, match="no MLflow store"):
        read_model(CHAMPION)
