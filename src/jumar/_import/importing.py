"""`jumar import`: recognise another tool's task, and add what Jumar needs beside it."""

import os
import re
import tomllib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from jumar import _text
from jumar._import.common import FOLDER, Fit, ImportedTask, Importer
from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME, Config

IMPORTERS: list[Importer] = [
    import_module(f"jumar._import.{name}").IMPORTER
    for name in ("openevolve", "shinka", "autoresearch")
]


@dataclass(frozen=True)
class Imported:
    tool: str
    task: Path
    written: list[str]
    not_honoured: dict[str, str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.tool.lower(),
            "task": str(self.task),
            "written": self.written,
            "not_honoured": [{"setting": k, "reason": v} for k, v in self.not_honoured.items()],
            "notes": self.notes,
        }


def import_task(path: Path) -> Imported:
    """`path` is the task's folder, or the file in it that holds the settings to use."""
    if not path.exists():
        raise InputError(f"There is no {path}. Give the folder of the task to import.")
    root = (path if path.is_dir() else path.parent).resolve()
    config = None if path.is_dir() else root / path.name
    if os.path.lexists(root / FILE_NAME):
        raise InputError(f"{root / FILE_NAME} exists already. To import afresh, remove it first.")
    fits = sorted(((one.fit(root), one) for one in IMPORTERS), key=lambda pair: -pair[0])
    found = [one for fit, one in fits if fit and fit >= min(fits[0][0], Fit.BY_NAMES)]
    if not found:
        signs = "".join(f"\n  {one.name}: {one.signs}" for one in IMPORTERS)
        raise InputError(
            f"{root} is in no format that Jumar knows. It looked for:{signs}\n"
            "To make a task of any other folder, use `jumar init`."
        )
    reader = found[0]
    if config and config.suffix not in reader.settings:
        raise InputError(f"{path} is not a file of settings. Import its folder, {root}.")
    draft = reader.read(root, config)
    others = [f"It also has the files of {one.name}, which were not read." for one in found[1:]]
    files = {f"{FOLDER}/{name}": text for name, text in draft.files.items()}
    files[FILE_NAME] = _toml(draft, reader.name)
    _write(root, files)
    return Imported(reader.name, root, sorted(files), draft.not_honoured, [*others, *draft.notes])


def _toml(draft: ImportedTask, tool: str) -> str:
    text = (
        f"# Imported from {tool}. Later changes to its settings do not reach this file.\n\n"
        f"{_table(draft.keys)}{draft.comments}\n"
        f"[public]\n{_table(draft.public)}"
    )
    try:
        Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"This task gives no usable `{problem['loc'][-1]}`: {problem['msg']}."
        ) from None
    return text


def _table(keys: dict[str, Any]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in keys.items() if value)


def _value(value: Any) -> str:
    if isinstance(value, str):
        value = value.encode(errors="replace").decode().strip()
        if "\n" in value and not re.search(r"'''|[\x00-\x08\x0b-\x1f\x7f]", value):
            return f"'''\n{value}\n'''"
    return _text.toml(value)


def _write(root: Path, files: dict[str, str]) -> None:
    """Overwrites nothing. jumar.toml is last, so an import that is cut short can be repeated."""
    contents = {root / name: text.encode() for name, text in files.items()}
    for path, content in contents.items():
        linked = path.resolve() != path
        if linked or (path.exists() and not (path.is_file() and path.read_bytes() == content)):
            raise InputError(f"{root / FOLDER} is in the way. Move or remove it first.")
    for path, content in contents.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
