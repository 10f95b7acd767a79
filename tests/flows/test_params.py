import ast
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from flows.params import load_params
from flows.store import STAGES
from pairclust import Compute, InputError, Linking, Mining, Search, Training
from pairclust.link import VALIDATION_SHARE

ROOT = Path(__file__).resolve().parents[2]
# What a stage imports but cannot change its results.
NO_EFFECT = ("pairclust.cli", "pairclust.errors", "pairclust.progress")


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


def test_only_the_demo_is_registered_under_the_demo_name(tmp_path):
    assert edited(tmp_path, "data/demo", "./data/demo/").model_name == "pairclust-demo"
    assert edited(tmp_path, "data/demo", "data/mine").model_name == "pairclust"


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


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(stage):
    stages = YAML().load(ROOT / "dvc.yaml")["stages"]
    assert tuple(stages) == STAGES
    deps = [ROOT / dep for dep in stages[stage]["deps"]]
    missing = [
        path for path in imported_files(file_of(f"flows.{stage}"), set()) if not any(map(path.is_relative_to, deps))
    ]
    assert missing == []
