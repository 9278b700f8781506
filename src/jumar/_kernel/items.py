"""Per-example scores, and the metric that they add up to."""

import math
from decimal import Decimal

from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Aggregate


def total(items: dict[str, float], aggregate: Aggregate) -> float:
    value = math.fsum(items.values()) / (1 if aggregate == "sum" else len(items))
    return math.sqrt(max(value, 0.0)) if aggregate == "root_mean" else value


def reproduces(outcome: Outcome, aggregate: Aggregate) -> bool:
    """Whether the items give the score, as far as its printed digits can tell."""
    if not outcome.items or outcome.score is None:
        return False
    decimals = -int(Decimal(repr(float(outcome.score))).as_tuple().exponent)
    tolerance = max(0.51 * 10.0 ** -max(decimals, 2), 1e-4 * abs(outcome.score))
    return abs(total(outcome.items, aggregate) - outcome.score) <= tolerance
