"""Putting the demo's task where the user can read it."""

import json
import shutil
import sys
from pathlib import Path

from jumar._kernel.errors import InputError

_SOURCE = Path(__file__).parents[1] / "_tasks" / "digits"


def write_demo(folder: Path) -> Path:
    """A demo that is already there is used as it stands: the user may have changed it."""
    if (folder / "jumar.toml").is_file():
        return folder
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way, and is not the demo. Move it, or go elsewhere.")
    shutil.copytree(
        _SOURCE, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
    )
    # The `python` on the PATH may lack numpy and scikit-learn; Jumar's own has them.
    config = folder / "jumar.toml"
    own = f"python = {json.dumps(sys.executable, ensure_ascii=False)}"
    config.write_text(config.read_text("utf-8").replace('python = "python"', own), "utf-8")
    return folder
