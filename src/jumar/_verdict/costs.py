"""What a gain cost: the other numbers of both sides, and the bounds that they must keep."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from jumar._kernel.bounds import Standing
from jumar._kernel.ledger.records import Tracked
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Task
from jumar._kernel.usage import COST, CPU_SECONDS, MEMORY_GB, SECONDS, TIMES, USAGE
from jumar._text import count, number
from jumar._verdict.plan import AVERAGE_PAIRS
from jumar._verdict.statistics.intervals import mean_interval
from jumar._verdict.statistics.pairs import Pair

_USED = {
    SECONDS: (0.01, "takes {} times as long"),
    CPU_SECONDS: (0.01, "uses {} times the CPU time"),
    MEMORY_GB: (0.01, "uses {} times the memory"),
    COST: (0.0, "costs {} times as much"),
}
"""The least rise that is more than jitter, and how it is told."""
_LEAST_SHARE_USED, _LEAST_SHARE = 0.05, 0.01
_APART = 1.5
"""CPU time goes with the time, and is told only if it rose by so much more."""


def tracked(pairs: Sequence[Pair], task: Task) -> dict[str, Tracked]:
    found = {}
    for name in (*task.printed, *USAGE):
        ours, theirs = _values(pairs, name)
        if ours:
            rises = [new - old for new, old in zip(ours, theirs, strict=True)]
            rise = statistics.mean(rises)
            interval = mean_interval(rises) or ((rise, rise) if len(rises) > 1 else None)
            found[name] = Tracked(statistics.mean(theirs), statistics.mean(ours), interval)
    return found


def with_rises(lead: str, metrics: Mapping[str, Tracked], task: Task) -> str:
    """The first sentence, with what clearly rose: "...; but it takes 10 times as long"."""
    rose = {name: one for name, one in metrics.items() if _clearly_rose(name, one)}
    rose.pop(task.final.metric, None)
    times = {n: rose.pop(n) for n in _USED if n in rose and rose[n].original > 0}
    factors = {name: one.result / one.original for name, one in times.items()}
    if factors.get(CPU_SECONDS, 0) < _APART * factors.get(SECONDS, 0):
        factors.pop(CPU_SECONDS, None)
    used = [_USED[name][1].format(_factor(factor)) for name, factor in factors.items()]
    others = [
        f"{name} rose from {number(one.original, one.result)} to {number(one.result, one.original)}"
        for name, one in rose.items()
    ]
    but = "it also" if ", but " in lead else "but it"
    return "; ".join([lead, *[f"{but} {' and '.join(used)}"] * bool(used), *others])


def unproven_bound(pairs: Sequence[Pair], task: Task) -> str | None:
    """A sentence on a bound that these pairs do not show to hold."""
    if unmet := [p.submission.outcome for p in pairs if p.submission.outcome.status == "unmet"]:
        return f"It broke a bound in {len(unmet)} of {len(pairs)} pairs: {unmet[0].reason}"
    for bound in (bound for bound in task.require if not bound.standalone):
        standing = Standing(bound, *_values(pairs, bound.metric))
        if not standing.values:
            return f"`{bound}` is required, but in no pair did both sides give that number."
        if not standing.within:
            return standing.told
        if far := _far_out(standing):
            return f"In {len(far)} of {len(pairs)} pairs it was far out: {far[0].told}"
        if not standing.kept:
            return (
                f"{standing.told} For {count(len(pairs), 'pair')}, that is too near the bound to "
                "show that it is kept. Allow more pairs, or loosen it."
            )
    return None


def broken_bound(pairs: Sequence[Pair], task: Task) -> str | None:
    """A sentence on a bound that the original keeps in these pairs, and the submission does not."""
    for bound in (bound for bound in task.require if not bound.standalone):
        ours, theirs = _values(pairs, bound.metric)
        standing = Standing(bound, ours, theirs)
        if ours and not standing.within and Standing(bound, theirs, theirs).within:
            return standing.told
    return None


def wants_more(pairs: Sequence[Pair], task: Task) -> bool:
    """Whether the bounds keep a verdict from stopping early. A rare breach shows only in many."""
    few = len(pairs) < AVERAGE_PAIRS and any(not bound.on_average for bound in task.require)
    return few or unproven_bound(pairs, task) is not None


def preflight_notes(state: State) -> Iterator[str]:
    original = state.fetch(0, "metrics")
    for name in state.task.track:
        if name not in original:
            yield f"`{name}` is in `track`, but the original does not print it."
    for bound in (bound for bound in state.task.require if not bound.standalone):
        value = original[bound.metric]
        if bound.relative and value == 0:
            yield f"The original's {bound.metric} is 0, so `{bound}` bounds it by 0."
        elif not bound.holds(value, value):
            yield (
                f"The original does not keep `{bound}`, as it has {number(value)}. A submission "
                f"must keep it, and also improve on the original's {state.task.final.metric}."
            )


def _values(pairs: Sequence[Pair], name: str) -> tuple[list[float], list[float]]:
    """The submission's and the original's, from the pairs in which both ran to their end."""
    sides = [(pair.submission.outcome, pair.original.outcome) for pair in pairs]
    whole = [
        both
        for both in sides
        if all(side.status in ("ok", "unmet") and name in side.metrics for side in both)
    ]
    return [ours.metrics[name] for ours, _ in whole], [theirs.metrics[name] for _, theirs in whole]


def _far_out(standing: Standing) -> list[Standing]:
    """Runs past the bound by more than the original's own range. A mean would hide a few."""
    bound, originals = standing.bound, standing.originals
    if bound.metric in TIMES or not bound.side:
        return []
    reach = max(bound.side * bound.limit(one) for one in originals)
    reach += 2 * (max(originals) - min(originals))
    pairs = zip(standing.values, originals, strict=True)
    return [Standing(bound, [new], [old]) for new, old in pairs if bound.side * new > reach]


def _clearly_rose(name: str, one: Tracked) -> bool:
    least, share = (_USED[name][0], _LEAST_SHARE_USED) if name in _USED else (0.0, _LEAST_SHARE)
    low, high = one.interval or (0.0, 0.0)
    # Every verdict has several such numbers, so an interval that only just clears zero is no news.
    return low > max(least, share * abs(one.original), (high - low) / 4)


def _factor(factor: float) -> str:
    return f"{factor:,.0f}" if factor >= 9.95 else f"{factor:.2g}"
