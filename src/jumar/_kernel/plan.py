"""The verdict's plan, fixed before the search: how many pairs, and when it may stop."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Look, Measured, Planned
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Split
from jumar._text import count, dollars, duration

LEVEL = 0.025
"""The one-sided chance of `improved` with no true gain, over all looks."""
FEWEST_PAIRS = 3
_FIRST_LOOK = 5
_EARLY_LEVEL, _ALL_EARLY_LEVELS = 0.005, 0.01
_SHARE = 1 / 3
_MARGIN = 1.25


def looks(pairs: int) -> tuple[Look, ...]:
    """Looks at 5, 10, 20... pairs and at the last, which keeps most of the level."""
    doubling = (_FIRST_LOOK * 2**n for n in itertools.count())
    early = list(itertools.takewhile(lambda size: 2 * size <= pairs, doubling))
    level = min(_EARLY_LEVEL, _ALL_EARLY_LEVELS / max(len(early), 1))
    return (*(Look(size, level) for size in early), Look(pairs, LEVEL - level * len(early)))


@dataclass(frozen=True)
class TrialCost:
    """What one trial takes."""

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


def _verdict_price(state: State) -> TrialCost:
    """The search's trials may take short cuts. Preflight's first, and its sealed one, take none."""
    good = [t for t in state.trials[0] if t.phase == "preflight" and t.status == "ok"]
    return TrialCost.of([trial for trial in good if trial.split == "sealed"] or good[:1])


def make_plan(
    state: State, limits: Limits, slots: int, *, unmeasured: int = 0, kept_back: float = 0.0
) -> Planned:
    """Raises `InputError`, naming the budget needed, if the verdict would leave no search.

    `unmeasured` is the number of trials that preflight has still to run.
    """
    public, final = original_price(state, "public"), _verdict_price(state)

    def verdict(pairs: int) -> TrialCost:
        sizes = [0, *(look.pairs for look in looks(pairs))]
        rounds = sum(math.ceil((b - a) / slots) for a, b in itertools.pairwise(sizes))
        return TrialCost(_MARGIN * 2 * rounds * final.seconds, _MARGIN * 2 * pairs * final.cost)

    time = math.inf if limits.time is None else limits.time
    cost = math.inf if limits.cost is None else limits.cost
    pairs = state.task.pairs
    while pairs > FEWEST_PAIRS and (
        verdict(pairs).seconds > _SHARE * time or verdict(pairs).cost > _SHARE * cost
    ):
        pairs -= 1
    used = TrialCost(
        state.elapsed + math.ceil(unmeasured / slots) * public.seconds,
        state.spent + unmeasured * public.cost,
    )
    reserve = verdict(pairs)
    seconds, money = time - used.seconds - reserve.seconds, cost - used.cost - reserve.cost
    if kept_back:
        kept = [kept_back * max(left, 0) if math.isfinite(left) else 0 for left in (seconds, money)]
        reserve = TrialCost(reserve.seconds + kept[0], reserve.cost + kept[1])
        seconds, money = seconds - kept[0], money - kept[1]
    step = TrialCost(public.seconds / (1 - kept_back), (public.cost or 0.01) / (1 - kept_back))
    if seconds < public.seconds:
        need = _needed(used.seconds, verdict(FEWEST_PAIRS).seconds, step.seconds)
        raise InputError(_no_search("--time", duration(public.seconds), *map(duration, need)))
    if money <= 0 or money < public.cost:
        need = _needed(used.cost, verdict(FEWEST_PAIRS).cost, step.cost)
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
        looks=looks(pairs),
        verdict_seconds=reserve.seconds,
        verdict_cost=reserve.cost,
        search_trials=int(buys) if math.isfinite(buys) else None,
    )


def _needed(used: float, verdict: float, trial: float) -> tuple[float, float]:
    """Budgets for a search of one trial and of twenty. The verdict may grow to its share."""
    searches = (used + _MARGIN * trial * trials for trials in (1, 20))
    one, twenty = (max(search + verdict, search / (1 - _SHARE)) for search in searches)
    return one, twenty


def _no_search(flag: str, trial: str, least: str, useful: str) -> str:
    return (
        f"This budget leaves no search. A trial takes {trial}, and preflight and a verdict of "
        f"{FEWEST_PAIRS} pairs come first. Give at least {flag} {least.lstrip('$')}; "
        f"{flag} {useful.lstrip('$')} would buy about 20 trials."
    )
