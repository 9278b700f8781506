"""`jumar init`: a task for the code in a folder, or for a table."""

from pathlib import Path
from typing import Any

from jumar._init.files import NewTask, refuse_task, write
from jumar._kernel.errors import InputError
from jumar._kernel.task import Direction


def init(
    folder: Path,
    *,
    edit: list[str] | None = None,
    eval: str | None = None,
    metric: str | None = None,
    direction: Direction | None = None,
    data: Path | None = None,
    target: str | None = None,
    group: str | None = None,
    time: str | None = None,
    column: list[str] | None = None,
    positive: str | None = None,
    sheet: str | None = None,
    seed: int | None = None,
) -> NewTask:
    refuse_task(folder)
    table: dict[str, Any] = {"target": target, "group": group, "time": time, "seed": seed}
    table |= {"column": column or None, "positive": positive, "sheet": sheet}
    if data is None:
        from jumar._init.folder import draft_folder

        if given := [name for name, value in table.items() if value is not None]:
            raise InputError(f"--{given[0]} needs a table: --data FILE.")
        draft = draft_folder(folder, edit, eval, metric, direction)
    else:
        from jumar._init.table.task import draft_table

        if edit or eval or direction:
            raise InputError(
                "--data writes its own program and scorer, so --edit, --eval, --minimize and "
                "--maximize do not go with it."
            )
        if not target:
            raise InputError("Name the column to predict: --target COLUMN.")
        if "" in (group, time):
            raise InputError("--group and --time need the name of a column.")
        draft = draft_table(folder, data, metric=metric, **table)
    write(folder, draft)
    return draft
