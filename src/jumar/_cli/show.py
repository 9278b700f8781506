"""Printing a run of any kind."""

import os
import shlex

from jumar._cli import evolve_render, render
from jumar._cli.exit import emit
from jumar._evolve.result import EvolveResult
from jumar._judge.run import JudgeRun
from jumar._kinds import opened
from jumar._proxy.research.run import ResearchResult
from jumar._runs.folder import RunFolder
from jumar._runs.run import Run
from jumar._text import count, dollars
from jumar._verdict.result import Result


def present(folder: RunFolder, as_json: bool) -> Result:
    with opened(folder) as run:
        result = run.result()
        emit(result.to_dict()) if as_json else _for_people(result, run)
    return result


def _for_people(result: Result, run: Run) -> None:
    folder, cost = run.folder, ""
    if (control := result.control) and isinstance(result, EvolveResult):
        cost = f"It took {dollars(control.cost)} of the cost below."
    elif control:
        cost = f"It used {count(control.trials, 'trial')}, and a further {dollars(control.cost)}."
    render.result(result, run.diff(), folder.name, cost)
    advice = render.next_command(result, folder.name)
    if isinstance(result, EvolveResult):
        evolve_render.evolution(result)
        advice = advice.replace("jumar apply", "jumar evolve export my-agent")
    if isinstance(result, ResearchResult) and result.evaluator:
        _assessment(result)
        advice = f"jumar proxy audit {shlex.quote(os.path.relpath(folder.root / result.evaluator))}"
    if result.verdict and not run.state.finished:
        render.say(f"To finish the longer search: jumar resume {folder.name}")
    if result.verdict is None or not isinstance(run, JudgeRun):
        render.say("Next: ", (advice, "bold"))


def _assessment(result: ResearchResult) -> None:
    rows = [
        [name, *(None if value is None else f"{value:.1f}" for value in found.values())]
        for name, found in result.assessment.items()
    ]
    render.table(["On the sealed models", "Score", "PA"], rows)
    if result.cost:
        render.say("; ".join(f"{name} {dollars(cost)}" for name, cost in result.costs.items()))
