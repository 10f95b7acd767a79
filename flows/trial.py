"""A second workspace for runs with changed settings, so that params.yaml, dvc.lock and the outputs stay as they are.

It links to the checkout's code and data and shares DVC's cache, so a stage that either has run is not run again.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from dvc.repo import Repo
from ruamel.yaml import YAML

from flows.params import PARAMS, read_values
from flows.store import OUTPUTS, TRIAL
from pairclust.mlflow_store import ARTIFACTS, DATABASE

_COPIED = ("dvc.yaml", ".dvcignore")
_OWN = (*_COPIED, str(PARAMS), str(OUTPUTS), "dvc.lock", ".dvc", ".git", DATABASE, ARTIFACTS)


def prepare(home: Repo, changes: Sequence[str]) -> Path:
    root = Path(home.root_dir)
    folder = root / TRIAL
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for entry in root.iterdir():
        if entry.name in _COPIED:
            shutil.copy(entry, folder)
        elif entry.name not in _OWN and entry.suffix != ".dvc":
            (folder / entry.name).symlink_to(entry)
    values = read_values(root / PARAMS, changes)
    for section in (values["ingest"], *values.get("iqmeans", {}).values()):
        if ".." in Path(section["folder"]).parts:
            section["folder"] = str((root / section["folder"]).resolve())
    YAML().dump(values, folder / PARAMS)
    (folder / ".dvc").mkdir()
    with Repo(str(folder), config={"core": {"no_scm": True}}) as repo, repo.config.edit() as config:
        config["core"] = {"no_scm": True, "analytics": False, "check_update": False}
        config["cache"] = {"dir": home.cache.local_cache_dir}
    return folder
