import ast
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from flows.params import load_params
from flows.runs import sweep
from flows.store import STAGES
from pairclust import Compute, InputError, Linking, Mining, Search, Training
from pairclust.link import VALIDATION_SHARE

ROOT = Path(__file__).resolve().parents[2]
ALL_STAGES = (*STAGES, "iqmeans", "record_iqmeans")
# What a stage imports but cannot change its results.
NO_EFFECT = (
    *("pairclust.cli", "pairclust.errors", "pairclust.mlflow_store", "pairclust.progress"),
    *("flows.champion", "flows.faults", "flows.journal", "flows.locks", "flows.private"),
)


def edited(tmp_path, old, new):
    text = (ROOT / "params.yaml").read_text()
    assert old in text
    (tmp_path / "params.yaml").write_text(text.replace(old, new, 1))
    return load_params(tmp_path / "params.yaml")


def test_the_file_shows_the_defaults_of_the_library():
    params = load_params(ROOT / "params.yaml")
    shown = [params.knn, params.mine, params.train, params.infer, params.compute, params.ingest.validation_share]
    assert shown == [Search(), Mining(), Training(), Linking(), Compute(), VALIDATION_SHARE]


def test_numbers_are_read_as_dvc_reads_them(tmp_path):
    assert edited(tmp_path, "weight_decay: null", "weight_decay: 5e-4").train.weight_decay == 0.0005


def test_a_folder_under_a_tilde_is_explained(tmp_path):
    with pytest.raises(InputError, match="write ~/faces in full"):
        edited(tmp_path, "folder: data/demo", "folder: ~/faces")


def test_the_file_of_the_first_release_still_loads(tmp_path):
    values = YAML().load(ROOT / "params.yaml")
    del values["iqmeans"], values["inbox"], values["serve"], values["ingest"]["reading"], values["ingest"]["embedding"]
    YAML().dump(values, tmp_path / "params.yaml")
    assert load_params(tmp_path / "params.yaml") == load_params(ROOT / "params.yaml")


@settings(max_examples=10)
@given(st.integers(1, 10**6), st.floats(0, 1))
def test_a_change_sets_its_key_and_no_other(size, confidence):
    params = load_params(ROOT / "params.yaml")
    changed = load_params(ROOT / "params.yaml", [f"infer.min_size={size}", f"infer.min_confidence={confidence!r}"])
    assert changed == params.model_copy(update={"infer": Linking(min_size=size, min_confidence=confidence)})


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ((), "name the values"),
        (("infer.power",), "name the values"),
        (("power=1,2",), "SECTION.KEY=VALUE"),
        (("infer.power=1,high",), "infer.power=high: infer.power: .*number"),
        (("infer.power=" + "1," * 40, "train.seed=" + "1," * 40), "1,000 combinations"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_trial(tmp_path, monkeypatch, axes, message):
    monkeypatch.chdir(tmp_path)
    edited(tmp_path, "data/demo", ".")
    with pytest.raises(InputError, match=message):
        sweep(*axes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("power:", "powr:", "infer.powr is not a setting; use power"),
        ("test_labels:", "test_lables:", "ingest.test_lables is not a setting; use test_labels"),
        ("compute:", "computer:", "computer is not a setting; use compute"),
        ("power: 5.0", "power: -1", "infer: power must be between 0 and 100"),
        ("power: 5.0", "power: high", "infer.power: .*number"),
        ("method: relational", "method: papre", "mine.method: .*'paper'"),
        ("test: test.npz", "test: ../test.npz", "from inside the folder"),
        ("pairclust-demo", "pairclust", "a name of its own"),
        ("iqmeans: {}", "iqmeans: {a: {folder: b, k: 3, lables: c}}", "iqmeans.a.lables is not a setting; use labels"),
        ("power: 5.0", "power: 5.0\n  power: 3", "(?s:.*)duplicate key"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_key(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"params.yaml: .*{message}"):
        edited(tmp_path, old, new)


def file_of(module):
    path = ROOT.joinpath(*(["src"] if module.startswith("pairclust") else []), *module.split("."))
    return path.with_suffix(".py") if path.with_suffix(".py").exists() else None


def imported_files(path, seen):
    seen.add(path)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("flows", "pairclust")):
            for module in (node.module, *(f"{node.module}.{name.name}" for name in node.names)):
                found = file_of(module) or (module.count(".") and file_of(f"{module}.__init__"))
                # A stage that calls into a package is taken to depend on all of it, so only flows are followed.
                if found and found not in seen and not module.startswith(NO_EFFECT):
                    imported_files(found, seen) if module.startswith("flows") else seen.add(found)
    return seen


@pytest.mark.parametrize("stage", ALL_STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(stage):
    stages = YAML().load(ROOT / "dvc.yaml")["stages"]
    assert tuple(stages) == ALL_STAGES
    deps = [ROOT / dep for dep in stages[stage].get("do", stages[stage])["deps"]]
    missing = [
        path for path in imported_files(file_of(f"flows.{stage}"), set()) if not any(map(path.is_relative_to, deps))
    ]
    assert missing == []
