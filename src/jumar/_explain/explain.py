"""`jumar explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from jumar._judge.candidates import find_search, verdict_on
from jumar._judge.create import judge
from jumar._judge.run import task_kind
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import Cancelled, InputError
from jumar._kernel.ledger.records import Explained, Judged, Warned
from jumar._kernel.ledger.state import State
from jumar._kernel.trials import Trials
from jumar._project.config import locate
from jumar._runs.folder import RunFolder
from jumar._runs.options import Where
from jumar._runs.run import Callbacks, opened, os_errors
from jumar._runs.settings import Placement, limits_from
from jumar._runs.task_run import TaskRun
from jumar._verdict.attribution.attribute import Attribution
from jumar._verdict.attribution.explanation import Explanation, explained, explanation_of

_FOR_THE_PARTS = 0.7
"""Of the time and the money. The rest is for the verdict on the trimmed change."""


def with_a_change(folder: RunFolder, state: State) -> TaskRun:
    """The kind of a run whose verdict is on a change to the user's files."""
    if not (kind := task_kind(state)):
        raise InputError(f"Run {folder.id} changed no files of yours. Name another.")
    if not state.verdict or not state.finished:
        raise InputError(f"This run has no verdict yet. Finish it: jumar resume {folder.name}")
    if not state.verdict.candidate:
        raise InputError(f"Run {folder.id} submitted the original, so it has no change.")
    return kind(folder, state)


def find_change(run: Where | None, task: Where) -> RunFolder:
    return find_search(None if run is None else str(run), locate(Path(task))[0])


@os_errors()
def explain(
    callbacks: Callbacks, run: Where | None = None, task: Where = ".", **flags: Any
) -> Explanation:
    """Whatever was measured before is used again, so this also resumes and extends."""
    folder, workers = find_change(run, task), flags.pop("workers", None)
    with folder.lock(), opened(folder, with_a_change, callbacks.watch) as found:
        state = found.state
        if state.verdict and state.verdict.passed is not None:
            raise InputError("This run is a regression gate. Judge the change first, without it.")
        limits = limits_from(Limits(cost=state.limits.cost), **flags)
        known, began, spent = explained(state), state.elapsed, state.spent
        if not known or (any(flags.values()) and known.candidate == state.shown):
            own = limits.times(_FOR_THE_PARTS)
            state.record(known := _measured(found, own, Placement(workers), callbacks))
        if known.trimmed and known.trimmed != state.shown and not known.verdict:
            left = {
                "time": limits.time and max(limits.time - (state.elapsed - began), 1e-3),
                "cost": limits.cost and max(limits.cost - (state.spent - spent), 1e-6),
            }
            if verdict := _verdict(found, known.trimmed, callbacks, workers=workers, **left):
                state.record(replace(known, verdict=verdict))
        result = explanation_of(state)
        assert result
        return result


def aside(callbacks: Callbacks) -> Callbacks:
    return replace(callbacks, began=RunFolder.set_aside)


def _verdict(run: TaskRun, trimmed: int, user: Callbacks, **flags: Any) -> Judged | None:
    if not verdict_on(run, trimmed):
        user.watch(run.state, Warned(text="Now the verdict on the trimmed change."))
        flags |= {"task": run.folder.root, "sandbox": run.setup.settings.sandbox}
        quiet = replace(aside(user), watch=lambda *_: None)
        try:
            judge(quiet, str(run.folder.path), candidate=trimmed, **flags)
        except InputError as error:  # the effects still stand
            user.watch(run.state, Warned(text=f"It could not be judged. {error}"))
    found = verdict_on(run, trimmed)
    return found[0] if found else None


def _measured(run: TaskRun, limits: Limits, placement: Placement, user: Callbacks) -> Explained:
    work = Attribution(run.state, run.state.shown, limits.trials)
    if work.size < 2:
        return work.single()
    with run.measuring(placement.applied_to(run.setup).settings, limits) as (measure, _):
        trials, then = Trials(run.state, measure), "If any is dropped, the rest get a verdict."
        user.watch(run.state, Warned(text=f"{work.estimate(measure.slots)} {then}"))
        budget = Budget(replace(limits, trials=None), user.parent)
        try:
            trials.verify()
            return work.run(trials, budget)
        except (KeyboardInterrupt, Cancelled) as stop:
            again = f"jumar explain {run.folder.name}"
            raise type(stop)(f"Finished work is kept. Carry on with: {again}") from None
        finally:
            budget.cancel()
