"""`jumar init`: a task for the code in a folder, or for a table."""

from pathlib import Path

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
    seed: int | None = None,
) -> NewTask:
    refuse_task(folder)
    if data is None:
        from jumar._init.folder import draft_folder

        if any(flag is not None for flag in (target, group, time, seed)):
            raise InputError("--target, --group, --time and --seed need a table: --data FILE.")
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
        draft = draft_table(
            folder, data, target, group=group, time=time, metric=metric, seed=seed or 0
        )
    write(folder, draft)
    return draft
