"""`jumar init`: a task for the code in a folder, or for a table."""

from pathlib import Path
from typing import Any

from jumar._init.files import NewTask, refuse_task, write
from jumar._init.folder.questions import Ask
from jumar._kernel.errors import InputError

_OF_TABLES = ("target", "group", "time", "column", "positive", "sheet", "seed")
_OF_HARNESSES = ("harness", "eval", "input", "models", "target", "metric", "edit", "seed")


def init(folder: Path, ask: Ask, *, data: Path | None = None, **flags: Any) -> NewTask:
    refuse_task(folder)
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    if data is None:
        from jumar._init.folder.task import draft_folder

        if stray := [name for name in given if name in (*_OF_TABLES, "harness", "input", "models")]:
            raise InputError(f"--{stray[0]} needs a table, or examples: --data FILE.")
        draft = draft_folder(folder, given, ask)
    elif _is_for_a_harness(folder, data, given):
        from jumar._init.harness.task import draft_harness

        if stray := sorted(given.keys() - {*_OF_HARNESSES}):
            raise InputError(f"--{stray[0].replace('_', '-')} does not go with a harness.")
        draft = draft_harness(folder, data, given, ask)
    else:
        from jumar._init.table.task import draft_table

        if given.keys() - {"metric", *_OF_TABLES}:
            raise InputError(
                "--data writes its own program and scorer, so --edit, --test, --minimize and the "
                "other flags for code do not go with it."
            )
        if not given.get("target"):
            raise InputError("Name the column to predict: --target COLUMN.")
        if "" in (given.get("group"), given.get("time")):
            raise InputError("--group and --time need the name of a column.")
        draft = draft_table(folder, data, **given)
    write(folder, draft)
    return draft


def _is_for_a_harness(folder: Path, data: Path, given: dict[str, Any]) -> bool:
    """Examples in JSON, beside code that calls a model, are for that code."""
    from jumar._init.harness.task import has_harness

    named = given.keys() & {"harness", "eval", "input", "models"}
    return bool(named) or (".json" in data.name.lower() and has_harness(folder))
