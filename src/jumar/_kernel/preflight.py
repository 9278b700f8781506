"""Before any search: does the original work, how noisy is it, and would a broken one fail?"""

import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import (
    BrokenPasses,
    BudgetExhausted,
    InputError,
    OriginalFails,
    OriginalFailsItsTests,
)
from jumar._kernel.ledger.records import Measured
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._kernel.seeds.choice import choose_seeds, fixed_seeds
from jumar._kernel.task import Files, Split, Task, Version
from jumar._kernel.trials import Trials
from jumar._kernel.usage import SECONDS
from jumar._text import listed, number

BROKEN = "}]) \"' <: Jumar broke this file on purpose, to check that doing so fails {[(\n"
_PROSE = ("", ".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2", ".tmpl")
_SLOW_SECONDS, _QUICK_SECONDS = 30.0, 2.0
_CHECK_ONCE_SECONDS = 5.0
_LOG_TAIL = 2000

Plan = Callable[[int], object]
"""Given the number of trials still to run, raises `InputError` if the budget is too small."""


Preflight = Callable[[Trials, Budget, Limits, Plan], None]


@contextmanager
def _within_budget() -> Iterator[None]:
    try:
        yield
    except BudgetExhausted as spent:
        raise InputError(
            f"The {spent.limit} budget ran out in preflight, before any search. "
            f"Give a larger --{spent.limit}; `jumar check` says how much a trial takes."
        ) from None


@_within_budget()
def brief_preflight(trials: Trials, budget: Budget, limits: Limits, plan: Plan) -> None:
    """For `check`. If the first trial is slow, what needs more of them is left to the run."""
    first = _working_original(trials, budget, "public")
    if first.wall < _CHECK_ONCE_SECONDS:
        return preflight(trials, budget, limits, plan)
    _tests_must_tell(trials, budget)
    plan(1 + bool(trials.state.task.sealed))
    _broken_must_fail(trials, budget, first)
    left = "its noise, its seeds and the sealed split" if trials.state.task.sealed else ""
    return trials.state.warn(
        f"A trial is slow, so this was only a brief check. `jumar run` begins by trying "
        f"{left or 'its noise and its seeds'}."
    )


@_within_budget()
def preflight(trials: Trials, budget: Budget, limits: Limits, plan: Plan = int) -> None:
    """Raises `InputError` for a task on which a search could not be believed."""
    state = trials.state
    first = _working_original(trials, budget, "public")
    _tests_must_tell(trials, budget)
    expensive = first.wall > _SLOW_SECONDS or first.cost > 0
    cheap = not expensive and first.wall < min(_QUICK_SECONDS, (limits.time or 1e9) / 100)
    repeats = 1 if expensive or state.task.exact else 4 if cheap else 2 - bool(state.task.sealed)
    # Refuse a hopeless budget now, not after the rest of preflight has used it.
    plan(repeats + bool(state.task.sealed))
    # So that a broken sealed split is found before the search is paid for.
    sealed = [partial(_working_original, trials, budget, "sealed")] * bool(state.task.sealed)
    seeds = [state.seed("repeat", n) for n in range(repeats)]
    jobs = [partial(trials.run, budget, 0, "preflight", "public", seed) for seed in seeds]
    if not (pinned := fixed_seeds(state, first)):  # or the repeats must wait for the choice
        trials.each(budget, lambda job: job(), [*sealed, *jobs])
    if state.redraw is None:
        choose_seeds(trials, budget, [first, *(job() for job in sealed)], expensive=expensive)
    if pinned and not (expensive and len(state.history.candidates[0].scores) > repeats):
        trials.each(budget, lambda job: job(), jobs)
    tried = [trial for trial in state.trials[0] if trial.phase == "preflight"]
    if failures := [t for t in tried if t.status != "ok" and t.split == "public"]:
        state.warn(
            f"The original failed in {len(failures)} of its {len(tried)} preflight trials: "
            f"{failures[0].reason}",
            caveat=True,
        )
    if state.task.sealed and not as_measured(state).held_out:
        state.warn(
            "The sealed split scores the same data as the public one, so it is not held out. Give "
            "it files of its own, and have the commands choose by JUMAR_SPLIT.",
            caveat=True,
        )
    _broken_must_fail(trials, budget, first)


@_within_budget()
def try_once(trials: Trials, budget: Budget) -> None:
    """Where nothing will be compared, it is enough that the original runs."""
    _working_original(trials, budget, "public")


def as_measured(state: State) -> Task:
    """The task, corrected if preflight's sealed trial gave just the items of its public twin."""
    firsts = [
        t for t in state.trials[0] if t.phase == "preflight" and t.seed == state.seed("first", 0)
    ]
    outcomes = [state.outcome(trial) for trial in firsts]
    data = [one.items or {str(n): x for n, x in enumerate(one.rescored or ())} for one in outcomes]
    same = len(data) == 2 and data[0] == data[1] and len(set(data[0].values())) > 1
    return replace(state.task, held_out=False) if same else state.task


def _working_original(trials: Trials, budget: Budget, split: Split) -> Measured:
    """A crash may be a rare one, so it gets a second seed. Other failures would only recur.

    Both splits get the same seeds, which lets `as_measured` see whether they differ at all.
    """
    state = trials.state
    for attempt in range(2):
        trial = trials.run(budget, 0, "preflight", split, state.seed("first", attempt))
        if trial.status == "ok":
            return trial
        if trial.status not in ("crashed", "bad_metric"):
            break
    raise OriginalFails(_failure(trials, f"on the {split} split", state.outcome(trial)))


def _failure(trials: Trials, where: str, outcome: Outcome) -> str:
    log = outcome.log[-_LOG_TAIL:].strip()
    parts = (
        f"The original fails {where}. {outcome.reason}",
        log and f"Its output ends:\n{log}",
        trials.measure.explain(outcome),
    )
    return "\n\n".join(part for part in parts if part)


def _tests_must_tell(trials: Trials, budget: Budget) -> None:
    """The original must pass the task's own tests, and a broken candidate must not."""
    state, task = trials.state, trials.state.task
    if not task.test:
        return
    cause = trials.measure.explain(Outcome(status="untested"))
    if task.own_tests is not None:  # the change may be mending them, or touch no code
        if not cause:
            return
    elif (outcome := trials.test(budget, state.version(0))).status != "ok":
        raise OriginalFailsItsTests(_failure(trials, "its own tests", outcome))
    if tests_notice(trials, budget, task.original):
        return
    passes = f"`test` still passes with nonsense in {listed([*task.original])}"
    if cause:
        raise BrokenPasses(f"{passes}, so it would pass any candidate. {cause}")
    state.warn(f"{passes}, so it checks nothing. Give tests that run this code.", caveat=True)


def tests_notice(trials: Trials, budget: Budget, paths: Iterable[str], candidate: int = 0) -> bool:
    """Whether the task's own tests fail once these files of a candidate are broken."""
    version = trials.state.version(candidate)
    broken = {path: f"{BROKEN}{version.files.get(path, '')}" for path in paths}
    return trials.test(budget, replace(version, files={**version.files, **broken})).status != "ok"


def _broken_must_fail(trials: Trials, budget: Budget, first: Measured) -> None:
    """Otherwise the evaluator may be measuring something other than the candidate."""
    state, task = trials.state, trials.state.task

    def probe(files: Files, seed: int) -> float | None:
        return trials.run(budget, Version(files), "probe", "public", seed).score

    def is_read() -> bool:
        """Any text is a valid prompt, so the most that can be shown is that it is needed."""
        prose = all(PurePosixPath(path).suffix in _PROSE for path in task.original)
        return prose and probe({}, state.seed("probe", "missing")) is None

    if first.wall >= _CHECK_ONCE_SECONDS and is_read():  # nonsense would take a whole trial
        return
    broken = probe(dict.fromkeys(task.original, BROKEN), first.seed)
    if broken is None:
        return
    if broken != first.score and len(state.history.candidates[0].scores) == 1:  # it may be noise
        trials.run(budget, 0, "preflight", "public", state.seed("repeat", 0))
    scores = state.history.candidates[0].scores
    original = statistics.fmean(scores)
    loss = task.public.sign * (original - broken)
    clear = max(4 * state.history.noise, 1e-9 * abs(original))
    if loss > clear and broken != first.score and task.public.metric != SECONDS:
        state.warn(f"A broken candidate does not fail, but scores worse: {number(broken)}.")
        return
    if loss >= -clear and is_read():
        return
    scored = (
        f"With {', '.join(task.original)} replaced by nonsense, the task still scores "
        f"{number(broken)}; the original scores {number(original)}. A broken candidate must fail. "
    )
    if loss < -clear and task.public.metric != SECONDS:
        raise BrokenPasses(scored + "Make the evaluator exit with an error instead of a score.")
    raise BrokenPasses(
        scored + "Check that `edit` names the files that the command uses, that it loads them from "
        "its working folder and not from an installed or compiled copy, and that it does not "
        "swallow errors."
    )
