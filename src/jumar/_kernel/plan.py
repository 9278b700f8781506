"""Dividing the budget before the search: what the verdict will take, and what is left."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Look, Measured, Planned
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Split
from jumar._kernel.trials import Trials
from jumar._text import count, dollars, duration

SHARE = 1 / 3
"""The most of a budget that a verdict is given by choice."""
MARGIN = 1.25


@dataclass(frozen=True)
class TrialCost:
    """What one trial takes, or several."""

    seconds: float
    cost: float

    @classmethod
    def of(cls, trials: Sequence[Measured]) -> "TrialCost":
        return cls(
            statistics.median(trial.wall for trial in trials),
            statistics.fmean(trial.cost for trial in trials),
        )


def original_price(state: State, split: Split) -> TrialCost:
    """From preflight; the public split stands in until the sealed one has been tried."""
    good = [t for t in state.trials[0] if t.phase == "preflight" and t.status == "ok"]
    return TrialCost.of([trial for trial in good if trial.split == split] or good)


@dataclass(frozen=True)
class Reserve:
    """What a judge sets aside for its verdict."""

    looks: tuple[Look, ...]
    cost: TrialCost = TrialCost(0.0, 0.0)
    least: TrialCost = TrialCost(0.0, 0.0)
    """What its smallest verdict would take."""
    alone: bool = False
    """Whether no search comes before it."""


def make_plan(
    trials: Trials, limits: Limits, verdict: Reserve, *, unmeasured: int, kept_back: float
) -> Planned:
    """Raises `InputError`, naming the budget needed, if the verdict would leave no search.

    `unmeasured` is the number of trials that preflight has still to run.
    """
    state, slots = trials.state, trials.measure.slots
    public = original_price(state, "public")
    time, cost = limits.time or math.inf, limits.cost or math.inf
    used = TrialCost(
        state.elapsed + math.ceil(unmeasured / slots) * public.seconds,
        state.spent + unmeasured * public.cost,
    )
    reserve = verdict.cost
    seconds, money = time - used.seconds - reserve.seconds, cost - used.cost - reserve.cost
    if kept_back:
        kept = [kept_back * max(left, 0) if math.isfinite(left) else 0 for left in (seconds, money)]
        reserve = TrialCost(reserve.seconds + kept[0], reserve.cost + kept[1])
        seconds, money = seconds - kept[0], money - kept[1]
    step = TrialCost(public.seconds / (1 - kept_back), (public.cost or 0.01) / (1 - kept_back))
    if seconds < public.seconds and not verdict.alone:
        need = _needed(used.seconds, verdict.least.seconds, step.seconds)
        raise InputError(_no_search("--time", duration(public.seconds), *map(duration, need)))
    if (money <= 0 or money < public.cost) and not verdict.alone:
        need = _needed(used.cost, verdict.least.cost, step.cost)
        raise InputError(_no_search("--cost", dollars(public.cost), *map(dollars, need)))
    if limits.trials is not None and limits.trials <= state.search_trials:
        used_up = count(state.search_trials, "trial")
        raise InputError(f"This run has already used {used_up}. Give a larger --trials.")
    buys = min(
        math.inf if limits.trials is None else limits.trials - state.search_trials,
        slots * seconds / max(public.seconds, 1e-3),
        money / public.cost if public.cost else math.inf,
    )
    return Planned(
        limits=limits,
        looks=verdict.looks,
        verdict_seconds=reserve.seconds,
        verdict_cost=reserve.cost,
        search_trials=max(int(buys), 0) if math.isfinite(buys) else None,
    )


def _needed(used: float, verdict: float, trial: float) -> tuple[float, float]:
    """Budgets for a search of one trial and of twenty. The verdict may grow to its share."""
    searches = (used + MARGIN * trial * trials for trials in (1, 20))
    one, twenty = (max(search + verdict, search / (1 - SHARE)) for search in searches)
    return one, twenty


def _no_search(flag: str, trial: str, least: str, useful: str) -> str:
    return (
        f"This budget leaves no search. A trial takes {trial}, and preflight and the "
        f"verdict come first. Give at least {flag} {least.lstrip('$')}; "
        f"{flag} {useful.lstrip('$')} would buy about 20 trials."
    )
