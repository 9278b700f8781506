"""`jumar init`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jumar._cli import options as o
from jumar._cli.exit import emit, handled
from jumar._kernel.errors import InputError

if TYPE_CHECKING:
    from jumar._init.files import NewTask


def init(
    folder: Annotated[Path, Argument(help="Where to write the task.")] = Path(),
    edit: o.Edit = None,
    command: o.Eval = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="As printed. With --data: rmse, mae, log_loss or accuracy."),
    ] = None,
    minimize: o.Minimize = False,
    maximize: o.Maximize = False,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Make the task from this CSV or Parquet table.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each of its groups in one split.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Train on early rows, and score on later ones.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the split. Default: 0.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write a task for the code in a folder, or for a table. Overwrites nothing."""
    from jumar._init.files import refuse_task, write

    with handled(as_json):
        refuse_task(folder)
        direction = o.direction(minimize, maximize)
        if data is None:
            from jumar._init.folder import draft_folder

            if any(flag is not None for flag in (target, group, time, seed)):
                raise InputError("--target, --group, --time and --seed need a table: --data FILE.")
            draft = draft_folder(folder, edit, command, metric, direction)
        else:
            from jumar._init.table.task import draft_table

            if edit or command or direction:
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
        emit(draft.to_dict()) if as_json else _render(folder, draft)


def _render(folder: Path, draft: "NewTask") -> None:
    from jumar._cli.render import say

    say(("Wrote ", "bold green"), ", ".join(dict.fromkeys(f.split("/")[0] for f in draft.files)))
    better = "lower" if draft.direction == "min" else "higher"
    say(f"May change: {', '.join(draft.edit)}")
    say(f"Command: {draft.command}")
    say(f"Metric: {draft.metric}; {better} is better")
    if draft.rows:
        say("Rows: ", ", ".join(f"{count:,} {name}" for name, count in draft.rows.items() if count))
    for name, reason in draft.left_out.items():
        say(("Left out ", "yellow"), f"{name}: {reason}.")
    for note in draft.notes:
        say(("Note: ", "yellow"), note)
    say("Next: ", (f"jumar check {shlex.quote(str(folder))}".removesuffix(" ."), "bold"))
