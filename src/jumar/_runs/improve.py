"""`jumar.improve`: a search on texts that are given, whose evaluator is a Python function."""

import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME, load
from jumar._runs.folder import RunFolder
from jumar._runs.options import RunOptions, Where
from jumar._runs.run import Callbacks
from jumar._runs.search_run import start
from jumar._trials.functions import METRIC, Evaluate

_FOR_COMMANDS = "edit eval metric pattern metric_file timed test build container context share env"
_FOR_COMMANDS += " timeout ray trim agent_command"


def improve(
    callbacks: Callbacks, files: Mapping[str, str], task: Where, **keywords: Any
) -> RunFolder:
    """What the functions do may change unseen, so no run is told of earlier ones."""
    assert callbacks.functions
    if stray := [name for name in _FOR_COMMANDS.split() if keywords.get(name)]:
        raise InputError(f"`{stray[0]}` is for a task with commands. Use `jumar.run` for that.")
    public, sealed = callbacks.functions.public, callbacks.functions.sealed
    keywords |= {"edit": [*files], "eval": _called(public), "metric": METRIC, "fresh": True}
    keywords |= {"sealed.run": sealed and _called(sealed), "workers": keywords.get("workers") or 1}
    options = RunOptions.of(approve=callbacks.approve is not None, **keywords)
    with tempfile.TemporaryDirectory() as source:
        _write(files, Path(source))
        config = load(Path(source, FILE_NAME), options.overrides)
        root = Path(task).resolve()
        return start(root, config, options.settings, options.seed, callbacks, Path(source))


def _called(function: Evaluate) -> str:
    """It stands where a command would. Runs whose sealed function has one name share its data."""
    if not callable(function):
        raise InputError(f"An evaluator is a function of `files` and `seed`, not {function!r}.")
    return f"{getattr(function, '__name__', 'evaluate').strip('<>')} files seed"


def _write(files: Mapping[str, str], folder: Path) -> None:
    if not isinstance(files, Mapping) or not files:
        raise InputError('Give the texts by name, as in {"prompt.txt": text}.')
    for name, text in files.items():
        parts = PurePosixPath(name).parts
        if not parts or name == FILE_NAME or any(part[0] in "./" for part in parts):
            raise InputError(f"{name!r} cannot name a text. Use a name such as prompt.txt.")
        if not isinstance(text, str):
            raise InputError(f"{name} must be a str, not {type(text).__name__}.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
