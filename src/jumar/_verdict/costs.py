"""What a gain cost: the other numbers of both sides, and the bounds that they must keep."""

from collections.abc import Mapping, Sequence

from jumar._kernel.ledger.records import Tracked
from jumar._kernel.task import Task
from jumar._verdict.pairs import Pair


def tracked(pairs: Sequence[Pair], task: Task) -> dict[str, Tracked]:
    return {}


def risen(metrics: Mapping[str, Tracked], task: Task) -> str:
    """Such as "takes 10 times as long"; empty if nothing clearly rose."""
    return ""


def unproven_bound(pairs: Sequence[Pair], task: Task) -> str | None:
    """A sentence on a bound that these pairs do not show to hold."""
    return None
