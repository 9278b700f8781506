"""Writing a new task into a user's folder, with nothing overwritten."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jumar._kernel.errors import InputError
from jumar._kernel.task import Direction
from jumar._project.config import FILE_NAME

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class NewTask:
    """A task that is not on disk yet."""

    files: Mapping[str, str | bytes]
    edit: list[str]
    command: str
    metric: str
    direction: Direction
    notes: list[str]
    rows: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The table's columns that candidates do not get, each with the reason."""
    columns: dict[str, str] = field(default_factory=dict)
    """The role of each of the table's columns."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "written": list(self.files),
            "edit": self.edit,
            "eval": self.command,
            "metric": self.metric,
            "direction": self.direction,
            "rows": self.rows,
            "columns": self.columns,
            "left_out": self.left_out,
            "notes": self.notes,
        }


def template(name: str) -> str:
    return (_TEMPLATES / name).read_text("utf-8")


def as_glob(path: str) -> str:
    """Matches `path`, also where `jumar.toml` would trim, refuse or expand a character of it."""
    return re.sub(r"[\\*\[\udc80-\udcff]|^[\s~]|\s$", "?", path)


def refuse_task(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder; a table goes after --data.")
    if os.path.lexists(folder / FILE_NAME):
        raise InputError(
            f"{folder / FILE_NAME} is there already, and is left as it is. Try it with "
            "`jumar check`, or remove it to start again."
        )


def write(folder: Path, draft: NewTask) -> None:
    """All of the files, or none."""
    tops = dict.fromkeys(name.split("/")[0] for name in draft.files)
    if taken := [name for name in tops if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, and nothing is overwritten. Name a new "
            "folder for the task: `jumar init NEW_FOLDER`, with the same flags."
        )
    folder.mkdir(parents=True, exist_ok=True)
    made: list[Path] = []
    try:
        for name, text in draft.files.items():
            if not (path := folder / name).parent.exists():
                path.parent.mkdir()
                made.append(path.parent)
            with path.open("xb") as file:
                made.append(path)
                file.write(text.encode() if isinstance(text, str) else text)
    except BaseException:
        for path in reversed(made):
            path.rmdir() if path.is_dir() else path.unlink()
        raise
