"""A task for the code in a folder. What its source leaves open is asked for, by flag."""

import os
import posixpath
import re
import shlex
from dataclasses import replace
from pathlib import Path

from jumar._init.files import NewTask, as_glob, template
from jumar._init.source import Source, read_source
from jumar._kernel.errors import InputError
from jumar._kernel.task import Direction
from jumar._project.config import FILE_NAME, load
from jumar._project.file_roles import survey
from jumar._text import toml

_WORDS: dict[Direction, str] = {
    "min": "loss error err rmse mse mae mape rmsle nll logloss perplexity ppl bpb bpc wer cer "
    "brier cost regret latency seconds runtime",
    "max": "accuracy acc auc auroc f1 r2 precision recall bleu rouge iou dice ndcg reward fitness "
    "throughput speedup sharpe",
}
_TURNING = {"neg", "negative", "minus", "inverse", "reduction", "drop", "gap", "saved", "delta"}
_HELD_OUT = {"val", "valid", "validation", "test", "dev", "eval"}
_EVALUATOR = re.compile(r"eval|score|bench|grade|measure")
_NOT_A_PROGRAM = re.compile(r"test_.*|.*_test|conftest|setup|__init__")
_DEPTH = 2


def draft_folder(
    folder: Path,
    edit: list[str] | None = None,
    command: str | None = None,
    metric: str | None = None,
    direction: Direction | None = None,
) -> NewTask:
    if not any(not path.name.startswith(".") for path in folder.glob("*")):
        if edit or command or metric or direction:
            raise InputError(
                f"{folder} is empty, so the flags have no code to describe. Put your code there, "
                "or leave the flags out to get a starter task."
            )
        draft = _draft(["train.py"], "python train.py", "rmse", "min", [])
        return replace(draft, files={"train.py": template("starter.py"), **draft.files})
    sources = _sources(folder)
    notes: list[str] = []
    program = _named(command, sources) if command else _program(sources, metric)
    if not command:
        assert program
        command = f"python {shlex.quote(program.path)}"
        if program.needs_arguments:
            raise InputError(f'{program.path} needs arguments. Give --eval "{command} ...".')
    if not program and not (edit and metric):
        flags = ["--edit FILE"] * (not edit) + ["--metric NAME"] * (not metric)
        raise InputError(
            f"--eval does not name one Python file that could be read. Give {' and '.join(flags)}."
        )
    if program:
        local = _imported(program, sources)
        metric = metric or _metric(program, local, notes)
        edit = edit or _editable(program, local, notes)
    assert edit and metric
    if not (direction := direction or _direction(metric)):
        raise InputError(
            f"The name `{metric}` does not say which way is better. Give --minimize or --maximize."
        )
    flagged = {"edit": edit, "public.run": command, "metric": metric, "direction": direction}
    survey(folder.resolve(), load(folder / FILE_NAME, flagged))
    return _draft(edit, command, metric, direction, notes)


def _draft(
    edit: list[str], command: str, metric: str, direction: Direction, notes: list[str]
) -> NewTask:
    config = template("folder.toml.txt").format(
        goal=toml(f"{'Lower' if direction == 'min' else 'Raise'} {metric}."),
        edit=toml(edit),
        metric=toml(metric),
        direction=toml(direction),
        run=toml(command),
    )
    return NewTask({FILE_NAME: config}, edit, command, metric, direction, notes)


def _sources(folder: Path) -> dict[str, Source]:
    found = {}
    for place, folders, files in os.walk(folder):
        inner = Path(place).relative_to(folder)
        if {"pyvenv.cfg", "conda-meta"} & {*files, *folders}:
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f[0] != "." and len(inner.parts) < _DEPTH)
        for path in sorted((inner / name).as_posix() for name in files if name.endswith(".py")):
            if (folder / path).is_file() and (source := read_source(folder, path)):
                found[path] = source
    return found


def _imported(program: Source, sources: dict[str, Source]) -> list[Source]:
    beside = posixpath.dirname(program.path)
    names = (posixpath.join(beside, name.replace(".", "/")) for name in sorted(program.imports))
    paths = (name + end for name in names for end in (".py", "/__init__.py"))
    return [sources[path] for path in paths if path in sources and path != program.path]


def _printed(program: Source, local: list[Source]) -> list[str]:
    return program.printed or list(dict.fromkeys(n for source in local for n in source.printed))


def _named(command: str, sources: dict[str, Source]) -> Source | None:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--eval cannot be read as a command: {error}.") from None
    named = [sources[path] for path in map(posixpath.normpath, words) if path in sources]
    return named[0] if len(named) == 1 else None


def _program(sources: dict[str, Source], metric: str | None) -> Source:
    imported = {other.path for source in sources.values() for other in _imported(source, sources)}
    printed = {
        path: _printed(source, _imported(source, sources))
        for path, source in sources.items()
        if not _NOT_A_PROGRAM.fullmatch(Path(path).stem)
    }
    scripts = [path for path in printed if path not in imported]
    likely = [
        p for p in scripts if any(n == metric if metric else _direction(n) for n in printed[p])
    ]
    found = likely or [path for path in scripts if printed[path]] or scripts
    if len(found) == 1:
        return sources[found[0]]
    cause = (
        f"Any of {', '.join(found[:8])} could be the program to measure."
        if found
        else "No Python program that could be read was found."
    )
    raise InputError(
        f'{cause} Give the command that prints the metric: --eval "COMMAND". To make a task from '
        "a table, give --data FILE --target COLUMN."
    )


def _metric(program: Source, local: list[Source], notes: list[str]) -> str:
    if not (printed := _printed(program, local)):
        raise InputError(
            f"{program.path} does not seem to print a metric. Have it print a line such as "
            "`loss: 0.41` on standard output or, if it does, give the name with --metric."
        )
    known = [name for name in printed if _direction(name)]
    found = [name for name in known if _HELD_OUT & _words(name)] or known or printed
    if len(found) > 1:
        raise InputError(f"{program.path} prints {', '.join(found)}. Choose one with --metric.")
    if others := [name for name in printed if name != found[0]]:
        notes.append(
            f"{program.path} also prints {', '.join(others)}. If you meant one of those, change "
            f"`metric` and `direction` in {FILE_NAME}."
        )
    return found[0]


def _editable(program: Source, local: list[Source], notes: list[str]) -> list[str]:
    """An evaluator is never made editable unasked: a candidate could then score itself."""
    paths = ", ".join(source.path for source in local)
    if not _EVALUATOR.search(Path(program.path).stem):
        if local:
            notes.append(f"Only {program.path} may change. It imports {paths}; see `edit`.")
        return [as_glob(program.path)]
    if len(local) != 1:
        raise InputError(
            f"{program.path} looks like the evaluator{f', and imports {paths}' * bool(local)}. "
            "Name the files that may change with --edit."
        )
    return [as_glob(local[0].path)]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z\d]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _direction(name: str) -> Direction | None:
    ways = [way for way, words in _WORDS.items() if _words(name) & set(words.split())]
    return ways[0] if len(ways) == 1 and not _words(name) & _TURNING else None
