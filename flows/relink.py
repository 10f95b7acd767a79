"""Mend a venv that was moved or copied with the checkout: its commands and its link to src/ have the old path built in.

The Makefile runs this file by its path, since the package cannot be imported until that is done.
"""

import os
import re
import sys
from pathlib import Path


def relink(venv: Path) -> None:
    settings = venv / "pyvenv.cfg"
    made = re.search(r"^command = .* -m venv (?:--\S+ )*(/.*)$", settings.read_text(), re.MULTILINE)
    inside = venv.resolve().parent == Path.cwd()
    if not made or not inside or Path(made[1]).resolve() == venv.resolve() or len(Path(made[1]).parts) < 3:
        return
    old, new = (os.fsencode(f"{folder.parent}/") for folder in (Path(made[1]), venv.resolve()))
    # The settings come last, so that an interrupted run is noticed.
    for path in (*venv.glob("bin/*"), *venv.glob("lib/*/site-packages/*pairclust*.pth"), settings):
        if path.is_file() and not path.is_symlink() and old in (text := path.read_bytes()) and b"\0" not in text:
            path.write_bytes(text.replace(old, new))


if __name__ == "__main__":
    relink(Path(sys.prefix))
