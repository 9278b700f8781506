"""What a cell's trials could read. Its run is reused only while all of that is unchanged."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from jumar._kernel.ledger.database import digest
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import content_hash, file_hash, stamp
from jumar._secrets.files import credentials_below, masked

Marks = dict[str, str]
"""By the name of each input, a text that changes when it does."""


def kept(snapshot: Snapshot, agent: Path) -> Marks:
    """The inputs of which a run has a copy or a hash. The task's settings are compared apart."""
    marks = {f"the agent's {file.relative_to(agent)}": file_hash(file) for file in _below(agent)}
    for entry in snapshot.layout.entries:
        if entry.kind == "copy" and entry.path != FILE_NAME:
            file = snapshot.folder / entry.path
            unmasked = entry.keys and snapshot.folder == snapshot.root
            content = hashlib.sha256(masked(file)).hexdigest() if unmasked else file_hash(file)
            marks[entry.path] = f"{content} {bool(file.stat().st_mode & 0o100)}"
        elif entry.kind not in ("copy", "folder"):
            unstamped = entry.kind in ("share", "outside")
            marks[entry.path] = entry.kind if unstamped else entry.content or entry.stamp
    return marks


def in_place(snapshot: Snapshot) -> Marks:
    """The other inputs, as they are now. A new key for the same service changes no score."""
    config = snapshot.config
    marks = {name: content_hash(path) or stamp(path) for name, path in _places(snapshot).items()}
    variables = (name for name in config.env if name not in config.secrets)
    return marks | {f"${name}": digest(ascii(os.environ.get(name))) for name in variables}


def touched_since(snapshot: Snapshot, moment: float) -> str | None:
    """For a cell with no marks. A file that is moved in keeps its mtime, but not its ctime."""
    for name, place in _places(snapshot).items():
        paths = (path for path in (place, *place.rglob("*")) if "__pycache__" not in path.parts)
        if not place.exists() or any(p.exists() and p.stat().st_ctime > moment for p in paths):
            return name
    return None


def difference(was: Mapping[str, str], now: Mapping[str, str], skip: Collection[str]) -> str | None:
    names = (name for name in sorted({*was, *now}) if was.get(name) != now.get(name))
    return next((name for name in names if not matches(name, skip)), None)


def _places(snapshot: Snapshot) -> dict[str, Path]:
    root = snapshot.root
    shares = {
        s: Path(os.path.normpath(root / os.path.expanduser(s))) for s in snapshot.config.share
    }
    return {name: path for name, path in shares.items() if not path.is_relative_to(root)} | {
        entry.path: root / entry.path
        for entry in snapshot.layout.entries
        if entry.kind in ("share", "outside")
    }


def _below(folder: Path) -> Iterator[Path]:
    """The files that a run's copy of an agent has."""
    for top, folders, names in os.walk(folder):
        found = credentials_below(Path(top), depth=0)
        left = {"__pycache__", ".venv", *(p.name for p, kind in found if kind == "credential")}
        folders[:] = [name for name in folders if name not in left]
        files = (Path(top, name) for name in names if name not in left)
        yield from (file for file in files if file.is_file() and not file.is_symlink())
