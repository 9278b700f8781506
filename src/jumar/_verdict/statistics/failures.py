"""Pairs in which one side gave no score."""

import math
from collections import Counter
from collections.abc import Sequence

from jumar._verdict.statistics.intervals import sign_test
from jumar._verdict.statistics.pairs import Pair


def lone(pairs: Sequence[Pair]) -> tuple[int, int]:
    """How often the submission alone failed, and how often the original alone did."""
    failed = Counter((pair.submission.score is None, pair.original.score is None) for pair in pairs)
    return failed[True, False], failed[False, True]


def clearly_more(pairs: Sequence[Pair], level: float) -> bool:
    ours, theirs = lone(pairs)
    return ours == len(pairs) or sign_test(ours, theirs) <= level


def too_many(pairs: Sequence[Pair]) -> bool:
    """More than the original's own rate of failure explains."""
    ours, theirs = lone(pairs)
    return ours > theirs + 2 * math.sqrt(theirs)


def told(pairs: Sequence[Pair]) -> str:
    """A message from the sealed split may quote its data, so only a broken bound's is given."""
    failed = [p.submission.outcome for p in pairs if p.submission.score is None]
    statuses = ", ".join(dict.fromkeys(outcome.status for outcome in failed))
    bound = next((f" {outcome.reason}" for outcome in failed if outcome.status == "unmet"), "")
    ours, theirs = lone(pairs)
    return (
        f"It alone failed in {ours} of {len(pairs)} pairs ({statuses}), and the original alone in "
        f"{theirs}.{bound}"
    )
