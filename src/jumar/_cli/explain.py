"""`jumar explain` and `jumar recheck`."""

from typing import Any

from typer import Typer

from jumar._cli import options as o
from jumar._cli import render
from jumar._cli.command import command
from jumar._cli.terminal import emit, say

app = Typer()

_LIMITS = o.reworded(
    o.only(o.BUDGET, "trials", "cost", "time"),
    trials="Default: 8 for each part, or 2 if scores repeat.",
    cost="Default: the run's limit again.",
    time="Default: no limit.",
)


@command(app, _LIMITS, o.WORKERS)
def explain(run: o.Run = None, *, as_json: o.Json = False, **keywords: Any) -> None:
    """Measure which parts of a change gave its gain."""
    from jumar._cli.live import LiveView
    from jumar._explain import explain
    from jumar._runs.run import Callbacks

    with LiveView(quiet=False) as view:
        found = explain.explain(Callbacks(view.hear), run, **keywords)
    if as_json:
        return emit(found.to_dict())
    render.explanation(found)
    if found.trimmed and found.trimmed.verdict in ("improved", "better_here"):
        say("Next: ", (f"jumar apply {explain.find_change(run, '.').name} --trimmed", "bold"))
    return None


@command(app, o.only(o.BUDGET, "cost", "time"), o.WORKERS)
def recheck(run: o.Run = None, *, as_json: o.Json = False, **keywords: Any) -> None:
    """Judge whether an applied change still helps."""
    from jumar._cli.show import follow
    from jumar._explain.recheck import recheck

    follow(recheck, as_json, quiet=True, run=run, **keywords)
