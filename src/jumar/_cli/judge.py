"""`jumar judge`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag

app = typer.Typer()

Base = Annotated[
    str | None,
    Argument(
        help="The git revision to start from. Default: HEAD, or with nothing uncommitted where its "
        "branch began. With --candidate, its run."
    ),
]
Change = Annotated[str | None, Argument(help="The revision to judge. Default: the working tree.")]
_FLAGS = {
    "task": Flag(Path, "DIR", "Default: this folder.", Path()),
    **o.TASK,
    "candidate": Flag(int, "ID", "Judge this candidate of a run, by default the latest."),
    "fresh": o.switch("Set aside earlier pairs of this change. A gain is then harder to show."),
    "fail_if_worse": o.switch("Exit with 1 if the change is worse, or fails its own tests."),
    "tolerance": Flag(str, "PERCENT", "The loss that may pass. Default: 3% of a time; else none."),
    "fail_unless_improved": o.switch("Exit with 1 on any other verdict."),
    "human": Flag(str, "DURATION", "Record it as a person's attempt, of this long."),
    **o.reworded(o.MODEL, model="If trials call the run's."),
}
_SEED = o.reworded(o.SEED, seed="Default: from the two sides' hashes.")


@command(app, _FLAGS, o.only(o.BUDGET, "cost", "time"), o.WORKERS, _SEED, o.SANDBOX)
def judge(
    base: Base = None, change: Change = None, *, as_json: o.Json = False, **keywords: Any
) -> None:
    """Judge a change that is already made, with no search."""
    from jumar._cli.show import follow
    from jumar._judge import create

    gate = keywords.pop("fail_unless_improved")
    result = follow(create.judge, as_json, quiet=True, base=base, change=change, **keywords)
    if result.passed is False or (gate and result.verdict != "improved"):
        raise typer.Exit(1)
