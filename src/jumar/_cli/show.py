"""Printing a run of any kind."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

from jumar._cli import evolve_render, render
from jumar._cli.live import LiveView
from jumar._cli.terminal import emit, figure, say, table
from jumar._evolve.result import EvolveResult
from jumar._kinds import any_kind
from jumar._proxy.research.run import ResearchResult
from jumar._runs.folder import RunFolder
from jumar._runs.run import Callbacks, Run, opened
from jumar._text import count, dollars
from jumar._verdict.result import Result


def follow(
    begin: Callable[..., RunFolder], as_json: bool, quiet: bool = False, **keywords: Any
) -> Result:
    """Show the progress of `begin(callbacks, **keywords)`, and then its run."""
    hint, approve = keywords.pop("hint", None), keywords.pop("approve", False)
    with LiveView(quiet=quiet) as view:
        folder = begin(Callbacks(view.hear, hint, view.approve if approve else None), **keywords)
    return present(folder, as_json)


def present(folder: RunFolder, as_json: bool) -> Result:
    with opened(folder, any_kind) as run:
        result = run.result()
        if as_json:
            emit(result.to_dict())
            return result
        _details(result, run)
        if result.verdict and not run.state.finished:
            say(f"To finish the longer search: jumar resume {folder.name}")
        if command := run.next_command(result):
            say("Next: ", (command, "bold"))
    return result


@singledispatch
def _details(result: Result, run: Run) -> None:
    used = result.control and f"{count(result.control.trials, 'trial')}, and a further"
    cost = result.control and f"It used {used} {dollars(result.control.cost)}."
    searched = run.stored_setup.kind != "judge"
    render.result(result, run.diff(), run.folder.name, cost or "", searched=searched)


@_details.register
def _(result: EvolveResult, run: Run) -> None:
    cost = result.control and f"It took {dollars(result.control.cost)} of the cost below."
    render.result(result, run.diff(), run.folder.name, cost or "")
    evolve_render.evolution(result)


@_details.register
def _(result: ResearchResult, run: Run) -> None:
    render.result(result, run.diff(), run.folder.name, "")
    rows = [
        [name, *(figure(value, 1, "") for value in found.values())]
        for name, found in result.assessment.items()
    ]
    table(["On the sealed models", "Score", "PA"], rows)
    if rows and result.cost:
        say("; ".join(f"{name} {dollars(cost)}" for name, cost in result.costs.items()))
