"""The verdict's plan, fixed before the search: how many pairs, and when it may stop."""

import math

from jumar._kernel.budget import Limits
from jumar._kernel.ledger.records import Look
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import MARGIN, SHARE, Reserve, TrialCost, original_price

LEVEL = 0.025
"""The one-sided chance of `improved` with no true gain, over all looks."""
EARLY_LEVEL = 0.005
FEWEST_PAIRS, AVERAGE_PAIRS, MOST_PAIRS = 3, 80, 320
"""From 80, a disaster that comes one time in twenty is seen. 320 find a gain of 0.3 s.d."""
_SIGN_TEST_SIZES = (3, 4, 5, 6, 9, 12, 15, 17, 20)
"""Between these, a further pair adds no power to a sign test."""
_QUICK, _WITHOUT_BUDGET, _SLOW_TRIAL = 30.0, 120.0, 120.0
_SLOW_SHARE = 1 / 5
_SLOW_SEARCH, _OTHER_TRIALS = 3 / 4, 8
"""The share of the time that a search of slow trials keeps; and the trials that are neither its
own nor the verdict's: preflight, the probes of seeds, and a last one that does not fit."""
_USUAL_SEARCH, _PAID_PAIRS = 30, 20
_STATIC_SECONDS, _MOST_STATIC = 10.0, 40
_MOST_ITEMS_READ = 40_000_000
"""Jumar parses every trial's items itself, so further slots do not make that any quicker."""


def level_of(earlier: int) -> float:
    """For a claim about new data, after so many others on this sealed split. All add up to 5%."""
    return LEVEL / max(1, earlier * (earlier + 1))


def looks(pairs: int, seconds: float = math.inf) -> tuple[Look, ...]:
    """Early ones cost power, so a verdict that is quick anyway has none."""
    early = [size for size in (80, 160) if 1.5 * size <= pairs and seconds >= _QUICK]
    last = Look(pairs, LEVEL - EARLY_LEVEL * len(early))
    return (*(Look(size, EARLY_LEVEL) for size in early), last)


def plan_pairs(state: State, limits: Limits, slots: int, earlier: int, *, alone: bool) -> Reserve:
    """As many as are useful and affordable. `alone` is for a verdict with no search before it."""
    task, trial = state.task, _verdict_price(state)

    def cost(pairs: int) -> TrialCost:
        rounds = math.ceil(pairs / slots)
        return TrialCost(MARGIN * 2 * rounds * trial.seconds, MARGIN * 2 * pairs * trial.cost)

    share = _SLOW_SHARE if trial.seconds >= _SLOW_TRIAL else SHARE
    time, money = (share * (limit or math.inf) for limit in (limits.time, limits.cost))
    if limits.time and trial.seconds >= _SLOW_TRIAL:
        others = _OTHER_TRIALS * original_price(state, "public").seconds
        time = min(time, (1 - _SLOW_SEARCH) * limits.time - others)
    if limits.time:  # three pairs show only a huge gain
        time = max(time, min(cost(FEWEST_PAIRS + 1).seconds, SHARE * limits.time))
    if alone:
        time = (limits.time or math.inf) - state.elapsed - trial.seconds
        money = (limits.cost or math.inf) - state.spent - trial.cost
    pairs = task.pairs or _by_default(state, limits, slots, earlier)
    while pairs > FEWEST_PAIRS and (cost(pairs).seconds > time or cost(pairs).cost > money):
        pairs -= 1
    if pairs < _SIGN_TEST_SIZES[-1] and not earlier and pairs != task.pairs:
        pairs = max(size for size in _SIGN_TEST_SIZES if size <= pairs)
    plan = looks(pairs, cost(pairs).seconds / MARGIN)
    return Reserve(plan, cost(pairs), cost(FEWEST_PAIRS), alone)


def _by_default(state: State, limits: Limits, slots: int, earlier: int) -> int:
    task, trial, noise = state.task, _verdict_price(state), state.history.noise
    pairs: float = MOST_PAIRS
    if task.min_gain and noise and task.final == task.public:
        pairs = min(pairs, max(29 * (noise / task.min_gain) ** 2, AVERAGE_PAIRS))
    search = limits.trials or _USUAL_SEARCH
    if limits.time is None:
        half = search * original_price(state, "public").seconds / slots / 2
        pairs = min(pairs, max(_WITHOUT_BUDGET, half) * slots / (2 * max(trial.seconds, 1e-9)))
    if (trial.cost and limits.cost is None) or task.unmetered:  # no cap would stop the spending
        pairs = min(pairs, max(_PAID_PAIRS, search / 4))
    sizes = (sum(state.outcome(t).sizes or ()) for t in state.trials[0] if t.phase == "preflight")
    pairs = min(pairs, _MOST_ITEMS_READ / (2 * max(*sizes, 1)))
    return max(int(pairs), math.ceil(-math.log2(level_of(earlier))))


def static_pairs(state: State, slots: int) -> int:
    """Where no score varies, more pairs than the fewest can only show a rare failure."""
    assert state.plan
    trial = _verdict_price(state)
    quick = 0 if trial.cost else _STATIC_SECONDS * slots / (2 * max(trial.seconds, 1e-9))
    return int(max(min(quick, _MOST_STATIC, state.plan.looks[-1].pairs), FEWEST_PAIRS))


def _verdict_price(state: State) -> TrialCost:
    """The search's trials may take short cuts. Preflight's first, and its sealed one, take none."""
    good = [t for t in state.trials[0] if t.phase == "preflight" and t.status == "ok"]
    return TrialCost.of([trial for trial in good if trial.split == "sealed"] or good[:1])
