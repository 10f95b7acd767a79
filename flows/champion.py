"""The alias `champion`: who gets it, and how it is taken back."""

import sys
from contextlib import suppress

import mlflow
import numpy as np
from mlflow.entities.model_registry import ModelVersion

from flows import contest, sets, store
from flows.locks import turn
from flows.params import Tracking, load_params
from flows.registry import NOBODY, address_of, register, trained_on
from flows.tracking import connected
from pairclust.errors import InputError
from pairclust.formats.registry import find_version, weights_of
from pairclust.link import Model, bundled_model
from pairclust.mlflow_store import is_missing, store_uri
from pairclust.settings import Compute

ALIAS = "champion"


def model_name(tracking: Tracking) -> str:
    return tracking.demo_model_name if is_demo() else tracking.model_name


def is_demo() -> bool:
    """Whether the data that ingest last read is the demo's."""
    figures = store.metrics_file("ingest")
    return figures.exists() and bool(store.load_json(figures).get("demo"))


def challenge(version: ModelVersion, compute: Compute) -> tuple[str, dict[str, float]]:
    """Promote `version` if it beats the champion on people whom neither was trained on. Gives a verdict and scores."""
    client = mlflow.MlflowClient()
    champion = find_version(client, version.name, ALIAS) or _crown_bundled(version.name)
    this = "Training kept the bundled model, which" if _is_bundled(version) else "This model"
    if champion.version == version.version:
        return f"{this} is the champion already.", {}
    holder = address_of(champion) + (" (the bundled model)" if _is_bundled(champion) else "")
    kept = f"Not promoted; {holder} stays the champion"
    if "rolled_back" in version.tags:
        return f"{kept}. {this} was rolled back.", {}
    models = {"challenger": _model(version), "champion": _model(champion), "bundled": bundled_model()}
    embeddings, labels = sets.load_array("validation"), sets.load_array("validation", "labels")
    if (dim := models["champion"].dim) not in (None, embeddings.shape[1]):
        return f"{kept} for embeddings of {dim} dimensions. Give this embedder its own tracking.model_name.", {}
    fair = contest.unseen(embeddings, labels, np.r_[trained_on(champion), trained_on(version)])
    people = int(np.count_nonzero(np.bincount(labels[fair]) > 1))
    if people < contest.MIN_PEOPLE:
        return f"{kept}: {people} validation people are new to both models, and it takes {contest.MIN_PEOPLE}.", {}
    scores = contest.scores(models, embeddings[fair], labels[fair], compute)
    how = f"{', '.join(f'{role} {score:.4f}' for role, score in scores.items())} on {people:,} people"
    if not contest.wins(scores):
        return f"{kept}: {how}.", {**scores, "people": people, "promoted": 0}
    _crown(version, replaced=champion)
    return f"Promoted in place of {holder}: {how}.", {**scores, "people": people, "promoted": 1}


def roll_back(*words: str) -> None:
    """`make rollback`: restore the champion before this one, or the version that `to=N` names, of `name=NAME`."""
    if not all(word.startswith(("to=", "name=")) for word in words):
        raise InputError("rollback takes to=VERSION and name=MODEL.")
    tracking, given = load_params().tracking, dict(word.split("=", 1) for word in words)
    name, number = given.get("name") or model_name(tracking), given.get("to")
    if number and not (number.isascii() and number.isdigit()):
        raise InputError(f"TO must be a version's number, and not {number}.")
    if is_missing(store_uri(tracking.uri)):
        raise InputError("no model has been registered yet. Run `make run`.")
    with connected(tracking.uri) as client, turn("promotion", print):
        champion = find_version(client, name, ALIAS)
        if not champion:
            raise InputError(f"{name} has no champion. Name another model with MODEL=.")
        number = number or champion.tags.get("replaced")
        earlier = find_version(client, name, number=number) if number else None
        if not earlier:
            what = f"no version {number}" if number else "had no earlier champion"
            raise InputError(f"{name} has {what}. Name a version with TO=.")
        _model(earlier)  # it must still load
        if earlier.version != champion.version:
            client.set_model_version_tag(name, champion.version, "rolled_back", "true")
            # A version that has never been the champion needs a way back too.
            _crown(earlier, None if "replaced" in earlier.tags or not given.get("to") else champion)
    print(f"models:/{name}@{ALIAS} is now version {earlier.version}, in place of {champion.version}.")


def standing_model(tracking: Tracking) -> Model | None:
    """The champion, if there is one that takes the ingested embeddings."""
    if is_missing(store_uri(tracking.uri)):
        return None
    with connected(tracking.uri) as client:
        champion = find_version(client, model_name(tracking), ALIAS)
        model = champion and _model(champion)
    return model if model and model.dim in (None, sets.load_array("test").shape[1]) else None


def has_changed(tracking: Tracking) -> bool:
    """Whether the champion is known to be another model than the one in the outputs."""
    with suppress(FileNotFoundError):
        try:
            used, model = store.MODEL.read_bytes(), standing_model(tracking)
            return bool(model and model.to_bytes() != used)
        except InputError as error:
            print(f"Could not look for a new champion: {error}", file=sys.stderr)
    return False


def _is_bundled(version: ModelVersion) -> bool:
    return version.tags.get("origin") == "bundled"


def _model(version: ModelVersion) -> Model:
    return Model.from_bytes(weights_of(mlflow.MlflowClient(), version))


def _crown_bundled(name: str) -> ModelVersion:
    """The first champion, so that the alias always resolves and the first promotion can be rolled back."""
    version = register(bundled_model().to_bytes(), name, NOBODY, is_demo())
    _crown(version, None)
    return version


def _crown(version: ModelVersion, replaced: ModelVersion | None) -> None:
    client = mlflow.MlflowClient()
    if replaced:
        client.set_model_version_tag(version.name, version.version, "replaced", replaced.version)
    client.set_registered_model_alias(version.name, ALIAS, version.version)
