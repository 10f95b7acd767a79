"""Keeps a user's data out of git, wherever in the checkout it lies. .gitignore knows only of data/."""

import os
import re
import subprocess
from pathlib import Path

from flows.store import prepared
from pairclust.mlflow_store import project_root


def git(*words: str) -> str:
    """What the command prints, which is nothing outside a repository."""
    return os.fsdecode(subprocess.run(["git", *words], cwd=project_root(), capture_output=True).stdout).strip()


def keep_out_of_git(folder: Path) -> None:
    """Through this clone's own list of exclusions, so that no tracked file changes and the folder stays as it is."""
    root, folder = project_root().resolve(), folder.resolve()
    if root not in folder.parents or folder.is_relative_to(root / "data"):
        return
    if not (found := git("rev-parse", "--git-path", "info/exclude")):
        return
    name = re.sub(r"[\\*?\[]", r"\\\g<0>", f"/{git('rev-parse', '--show-prefix')}{folder.relative_to(root)}")
    rules = os.fsencode(f"\n{name}/**\n!{name}/**/\n!{name}/**/*.dvc\n")
    with prepared(root / found).open("ab+") as file:
        file.seek(0)
        if rules not in file.read():
            file.write(rules)
