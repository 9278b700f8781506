"""Finds the logs among files and folders, and gives each to its reader."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._proxy.items.formats.inspect_ai import NotALog, read_inspect
from jumar._proxy.items.formats.lm_eval import read_lm_eval
from jumar._proxy.items.formats.logs import Log, Unfinished

_SUFFIXES = (".jsonl", ".json", ".eval")
_IN_FOLDERS = re.compile(r"samples_.+\.jsonl|.+\.eval|(?!results_).+\.json")


def has_logs(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def read_logs(paths: Sequence[Path], notes: list[str]) -> Iterator[Log]:
    """Adds to `notes` what was left out."""
    for path in paths:
        if path.is_dir():
            yield from _folder(path, notes)
        else:
            yield _read(path)


def _folder(folder: Path, notes: list[str]) -> Iterator[Log]:
    """A run that was tried again leaves its failed log beside the good one."""
    found, unfinished = False, []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.is_dir() or not _IN_FOLDERS.fullmatch(path.name):
            continue
        try:
            log = _read(path)
        except NotALog:
            continue
        except Unfinished as error:
            unfinished.append(str(error))
        else:
            found = True
            yield log
    if not found:
        raise InputError(
            unfinished[0]
            if unfinished
            else f"{folder} has no logs: no samples_*.jsonl of lm-eval --log_samples, and no "
            ".eval or .json of Inspect. Give a table by its own name."
        )
    notes += (f"Left out: {message}" for message in unfinished)


def _read(path: Path) -> Log:
    try:
        return read_lm_eval(path) if path.suffix.lower() == ".jsonl" else read_inspect(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
