"""The verdict's plan, fixed before the search: how many pairs, and when it may stop."""

import itertools
import math

from jumar._kernel.budget import Limits
from jumar._kernel.ledger.records import Look
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import MARGIN, SHARE, Reserve, TrialCost

LEVEL = 0.025
"""The one-sided chance of `improved` with no true gain, over all looks."""
FEWEST_PAIRS = 3
_FIRST_LOOK = 5
_EARLY_LEVEL, _ALL_EARLY_LEVELS = 0.005, 0.01


def looks(pairs: int) -> tuple[Look, ...]:
    """Looks at 5, 10, 20... pairs and at the last, which keeps most of the level."""
    doubling = (_FIRST_LOOK * 2**n for n in itertools.count())
    early = list(itertools.takewhile(lambda size: 2 * size <= pairs, doubling))
    level = min(_EARLY_LEVEL, _ALL_EARLY_LEVELS / max(len(early), 1))
    return (*(Look(size, level) for size in early), Look(pairs, LEVEL - level * len(early)))


def plan_pairs(state: State, limits: Limits, slots: int) -> Reserve:
    """As many as the task allows, and its share of the budget pays for."""
    trial = _verdict_price(state)

    def cost(pairs: int) -> TrialCost:
        sizes = [0, *(look.pairs for look in looks(pairs))]
        rounds = sum(math.ceil((b - a) / slots) for a, b in itertools.pairwise(sizes))
        return TrialCost(MARGIN * 2 * rounds * trial.seconds, MARGIN * 2 * pairs * trial.cost)

    time, money = (SHARE * (limit or math.inf) for limit in (limits.time, limits.cost))
    pairs = state.task.pairs
    while pairs > FEWEST_PAIRS and (cost(pairs).seconds > time or cost(pairs).cost > money):
        pairs -= 1
    return Reserve(looks(pairs), cost(pairs), cost(FEWEST_PAIRS))


def _verdict_price(state: State) -> TrialCost:
    """The search's trials may take short cuts. Preflight's first, and its sealed one, take none."""
    good = [t for t in state.trials[0] if t.phase == "preflight" and t.status == "ok"]
    return TrialCost.of([trial for trial in good if trial.split == "sealed"] or good[:1])
