"""`jumar import` and `jumar init`."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, prompt

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import bullets, emit, say
from jumar._text import count

if TYPE_CHECKING:
    from jumar._import.importing import ImportedSuite
    from jumar._init.folder.questions import Keys, Question

app = Typer()

Foreign = Annotated[
    Path, Argument(help="A task's folder, the file of settings in it to use, or a checkout.")
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="DIR", help="Write a copy here, and leave PATH untouched."),
]
Folder = Annotated[Path, Argument(help="Where to write the task.")]
_CODE = o.reworded(
    o.only(o.TASK, "edit", "eval", "metric", "pattern", "metric_file", "minimize", "maximize")
    | o.only(o.TASK, "direction", "timed", "test", "build"),
    metric="As printed. With --data: rmse, mae, log_loss, accuracy, auc or f1.",
)
_TABLE = {
    "data": Flag(Path, "FILE", "Make the task from this table: CSV, xlsx, JSONL or Parquet."),
    "target": Flag(str, "COLUMN", "What to predict."),
    "group": Flag(str, "COLUMN", "Keep each of its groups in one split."),
    "time": Flag(str, "COLUMN", "Train on early rows, and score on later ones."),
    "column": Flag(
        list[str], "NAME=ROLE", "Take it as number, category, text, date or ignore. Repeatable."
    ),
    "positive": Flag(str, "CLASS", "The class that auc and f1 look for."),
    "sheet": Flag(str, "NAME", "The workbook's sheet that holds the table."),
    "seed": Flag(int, "N", "Seeds the split. Default: 0."),
}
_HARNESS = {
    "harness": Flag(str, "FILE:FUNCTION", "Answers one example of --data, by calling a model."),
    "input": Flag(str, "KEY", "What the harness gets of each example."),
    "models": Flag(list[str], "PROVIDER:NAME", "A model that the harness calls. Repeatable."),
}


@command(app, name="import")
def import_(path: Foreign = Path(), output: Output = None, as_json: o.Json = False) -> None:
    """Make a task from another tool's, or a suite from a benchmark's checkout.

    It reads OpenEvolve, ShinkaEvolve, autoresearch, AlgoTune, Harbor, AI4AI-Bench, FML-bench and
    MLE-bench.
    """
    from jumar._import.importing import ImportedSuite, import_path

    done = import_path(path, output)
    if as_json:
        return emit(done.to_dict())
    if isinstance(done, ImportedSuite):
        return _say_suite(done)
    added = dict.fromkeys("".join(name.partition("/")[:2]) for name in done.written)
    say((f"Imported from {done.tool}.", "bold green"), f" Added {', '.join(added)}.")
    _say_limits(done.not_honoured, done.notes)
    place = output or (path if path.is_dir() else path.parent)
    return say(f"Next: jumar check {shlex.quote(str(place))}")


def _say_suite(done: "ImportedSuite") -> None:
    first, place = done.tasks[0], shlex.quote(os.path.relpath(done.suite))
    say((f"Imported {count(len(done.tasks), 'task')} from {done.tool}.", "bold green"))
    if done.skipped:
        say((f"Not imported: {len(done.skipped)}", "bold"))
        bullets([f"{name}: {why}" for name, why in done.skipped.items()])
    holders: dict[str, list[str]] = {}
    for task in done.tasks:
        for note in task.notes:
            holders.setdefault(note, []).append(task.task.name)
    notes = [
        note if len(names) == len(done.tasks) else f"{', '.join(names)}: {note}"
        for note, names in holders.items()
    ]
    _say_limits({k: v for task in done.tasks for k, v in task.not_honoured.items()}, notes)
    say(f"Next: jumar check {place}/{shlex.quote(first.task.name)}, or jumar bench run {place}")


def _say_limits(not_honoured: dict[str, str], notes: list[str]) -> None:
    if not_honoured:
        say(("Not honoured:", "bold"))
    for reason in dict.fromkeys(not_honoured.values()):
        names = [name for name, why in not_honoured.items() if why == reason]
        say(("  - ", "yellow"), f"{', '.join(names)}. {reason}")
    say(("Notes:", "bold"))
    bullets(notes)


@command(app, _CODE, _TABLE, _HARNESS)
def init(folder: Folder = Path(), *, as_json: o.Json = False, **keywords: Any) -> None:
    """Write a task for the code in a folder, for a table, or for a harness. Overwrites nothing."""
    from jumar import _new_task
    from jumar._init.folder.questions import refuse

    draft = _new_task.init(
        folder, refuse if as_json or not sys.stdin.isatty() else _ask, **keywords
    )
    if as_json:
        return emit(draft.to_dict())
    say(("Wrote ", "bold green"), ", ".join(dict.fromkeys(f.split("/")[0] for f in draft.files)))
    better = "lower" if draft.direction == "min" else "higher"
    say(f"May change: {', '.join(draft.edit)}")
    say(f"Command: {draft.command}")
    say(f"Metric: {draft.metric}; {better} is better")
    if draft.rows:
        say("Rows: ", ", ".join(f"{count:,} {name}" for name, count in draft.rows.items() if count))
    for role in dict.fromkeys(draft.columns.values()):
        names = [name for name, its in draft.columns.items() if its == role]
        if role != "ignore":
            say(f"{role.capitalize()}: ", ", ".join(names))
    for name, reason in draft.left_out.items():
        say(("Left out ", "yellow"), f"{name}: {reason}.")
    if draft.columns:
        say("To change a column's role, start again with --column NAME=ROLE.")
    for note in draft.notes:
        say(("Note: ", "yellow"), note)
    return say("Next: ", (f"jumar check {shlex.quote(str(folder))}".removesuffix(" ."), "bold"))


def _ask(question: "Question") -> "Keys":
    say((question.text, "bold"))
    choices = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    for number, choice in choices.items():
        say(f"  {number}. {choice}")
    while True:
        answer = prompt("A number, or your own answer" if question.key else "A number").strip()
        if answer in choices:
            return choices[answer].keys
        if question.key and not answer.isdigit():
            return {question.key: answer.split() if question.key in ("edit", "models") else answer}
