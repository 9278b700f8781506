"""Writing to a path that the user names. Only a file that is as Jumar left it is replaced."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from jumar._files import write_atomically
from jumar._kernel.errors import InputError
from jumar._project.config import FOLDER
from jumar._project.stamps import file_hash


def check_output(path: Path) -> None:
    """For a command that should refuse before it does its work."""
    if path.is_file() and path.stat().st_size and not _receipt(path, file_hash(path)):
        raise InputError(
            f"{path} is not a file that Jumar wrote, or you have edited it since, so it is not "
            "replaced. Give another name, or delete it first."
        )


def write_output(path: Path, data: bytes) -> None:
    content, path = hashlib.sha256(data).hexdigest(), path.resolve()
    if not (path.is_file() and file_hash(path) == content):
        check_output(path)
        write_atomically(path, data)
    with suppress(OSError):  # without a receipt, the file is only safer
        folder = next(f for f in _receipts(path) if f.parent.name != FOLDER or f.parent.is_dir())
        folder.mkdir(parents=True, exist_ok=True)
        (folder / content).touch()


def _receipt(path: Path, content: str) -> bool:
    return any((folder / content).exists() for folder in _receipts(path.resolve()))


def _receipts(path: Path) -> list[Path]:
    """Where the hashes of written files are kept: with the task's runs, or else for the user."""
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
    return [path.parent / FOLDER / "outputs", state / "jumar" / "outputs"]
