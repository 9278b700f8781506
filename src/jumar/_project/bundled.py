"""The tasks that ship with Jumar. Each is copied out to run, since `prepare` writes to it."""

import shutil
import sys
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME
from jumar._project.workspace import occupied
from jumar._text import toml

TASKS = Path(__file__).parents[1] / "_tasks"


def install(source: Path, folder: Path) -> Path:
    """A copy that is already there is used as it stands: the user may have changed it."""
    if (folder / FILE_NAME).is_file():
        return folder
    if occupied(folder):
        raise InputError(f"{folder} is in the way, and is no task. Move it, or go elsewhere.")
    for part in filter(Path.is_dir, (source.parent / "_shared", source)):
        shutil.copytree(
            part, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    # The `python` on the PATH may lack numpy, scikit-learn or JAX; Jumar's own has them.
    config, own = folder / FILE_NAME, f"python = {toml(sys.executable)}"
    config.write_text(config.read_text("utf-8").replace('python = "python"', own), "utf-8")
    return folder
