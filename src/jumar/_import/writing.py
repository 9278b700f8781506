"""Writing an imported task: beside its own files, or with a copy of them in another folder."""

import filecmp
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from jumar import _text
from jumar._import.common import FOLDER, ImportedTask
from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME, Config

_NEVER_COPIED = (".git", ".jumar", ".venv", "__pycache__")


def write_task(draft: ImportedTask, tool: str, root: Path, target: Path) -> list[str]:
    """Returns what it added. Nothing is overwritten, and jumar.toml is last, so an import that is
    cut short can be repeated."""
    texts = {f"{FOLDER}/{name}": text for name, text in draft.files.items()} | draft.beside
    texts[FILE_NAME] = _toml(draft, tool)
    own = _files(root, Path(), (FILE_NAME, *draft.left_behind)) if target != root else ()
    brought = (pair for name, place in draft.copies.items() for pair in _files(place, Path(name)))
    contents: dict[Path, Path | bytes] = {**dict(own), **dict(brought)}
    links = {Path(name): str(place) for name, place in draft.links.items()}
    for path, content in [*contents.items()]:
        if isinstance(content, Path) and content.is_symlink():
            links[path] = _link_text(content, root)
            del contents[path]
    contents |= {Path(name): text.encode() for name, text in texts.items()}
    for path in (*links, *contents):
        place = target / path
        same = _holds(place, contents[path]) if path in contents else _leads(place, links[path])
        if place.parent.resolve() != place.parent or (os.path.lexists(place) and not same):
            raise InputError(f"{target / path.parts[0]} is in the way. Move or remove it first.")
    for path in (*links, *contents):
        if not os.path.lexists(place := target / path):
            place.parent.mkdir(parents=True, exist_ok=True)
            if path in links:
                place.symlink_to(links[path])
            elif isinstance(content := contents[path], Path):
                shutil.copy2(content, place)
            else:
                with place.open("xb") as file:
                    file.write(content)
    return sorted({*texts, *draft.copies, *draft.links})


def _files(place: Path, at: Path, without: tuple[str, ...] = ()) -> Iterator[tuple[Path, Path]]:
    if place.is_dir() and not place.is_symlink():
        for child in sorted(place.iterdir()):
            if child.name not in (*_NEVER_COPIED, *without):
                yield from _files(child, at / child.name)
    elif place.is_symlink() or place.is_file():
        yield at, place


def _link_text(link: Path, root: Path) -> str:
    """A link that leaves the task must lead to the same place from its copy."""
    return os.readlink(link) if link.resolve().is_relative_to(root) else str(link.resolve())


def _holds(place: Path, content: Path | bytes) -> bool:
    if place.is_symlink() or not place.is_file():
        return False
    if isinstance(content, Path):
        return filecmp.cmp(place, content, shallow=False)
    return place.read_bytes() == content


def _leads(place: Path, text: str) -> bool:
    return place.is_symlink() and os.readlink(place) == text


def _toml(draft: ImportedTask, tool: str) -> str:
    tables = {name: _table(keys) for name, keys in {"public": draft.public, **draft.tables}.items()}
    text = (
        f"# Imported from {tool}. Later changes to its settings do not reach this file.\n\n"
        f"{_table(draft.keys)}{draft.comments}"
        + "".join(f"\n[{name}]\n{lines}" for name, lines in tables.items() if lines)
    )
    try:
        Config.model_validate(tomllib.loads(text))
    except ValidationError as error:
        problem = error.errors()[0]
        name = next((part for part in problem["loc"][::-1] if isinstance(part, str)), "task")
        raise InputError(f"This task gives no usable `{name}`: {problem['msg']}.") from None
    return text


def _table(keys: dict[str, Any]) -> str:
    given = {key: value for key, value in keys.items() if value or type(value) is float}
    return "".join(f"{key} = {_value(value)}\n" for key, value in given.items())


def _value(value: Any) -> str:
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str):
        value = value.encode(errors="replace").decode().strip()
        if "\n" in value and not re.search(r"'''|[\x00-\x08\x0b-\x1f\x7f]", value):
            return f"'''\n{value}\n'''"
    return _text.toml(value)
