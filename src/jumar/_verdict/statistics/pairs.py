"""What a verdict keeps of each trial. Its size does not grow with the number of examples."""

from dataclasses import dataclass, replace

import numpy as np

from jumar._arrays import Array
from jumar._kernel import items
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Aggregate

_MOST_UNITS = 2000


@dataclass(frozen=True)
class Sample:
    """The data behind one score, as independent units: items, groups, or blocks of either."""

    key: str
    """Equal for two trials whose units can be paired."""
    described: str
    examples: int
    score: float
    """With all of its digits."""
    sizes: Array
    without: Array
    """The score without each unit."""
    means: Array | None = None


@dataclass(frozen=True)
class Side:
    outcome: Outcome
    """Without its log and its items."""
    sample: Sample | None
    unused: bool
    """Whether it has items or predictions that do not give its score."""

    @classmethod
    def of(cls, outcome: Outcome, aggregate: Aggregate) -> "Side":
        sample = None
        if items.reproduces(outcome, aggregate):
            sample = _of_items(outcome, aggregate)
        elif outcome.rescored and outcome.score is not None:
            score, *without = outcome.rescored
            blocks, sizes = f"{len(without)} blocks of rows", np.ones(len(without))
            sample = Sample(outcome.rows, blocks, len(without), score, sizes, np.array(without))
        unused = outcome.score is not None and not sample and bool(outcome.items or outcome.rows)
        return cls(replace(outcome, log="", feedback="", items=None, groups=None), sample, unused)

    @property
    def score(self) -> float | None:
        return self.outcome.score


@dataclass(frozen=True)
class Pair:
    """The original and the submission on one seed."""

    original: Side
    submission: Side

    @classmethod
    def of(cls, original: Outcome, submission: Outcome, aggregate: Aggregate = "mean") -> "Pair":
        return cls(Side.of(original, aggregate), Side.of(submission, aggregate))

    @property
    def complete(self) -> bool:
        return self.original.score is not None and self.submission.score is not None


def _of_items(outcome: Outcome, aggregate: Aggregate) -> Sample:
    assert outcome.items
    ids = list(outcome.items) if outcome.sizes else items.in_order(list(outcome.items))
    groups = [outcome.groups[key] for key in ids] if outcome.groups else None
    values, sizes = np.array([outcome.items[key] for key in ids]), outcome.sizes or [1] * len(ids)
    block = items.blocks_of(len(ids), groups, _MOST_UNITS)
    means, weights = items.block_means(values, np.array(sizes, float), block)
    examples, sums = sum(sizes), means * weights
    with np.errstate(all="ignore"):  # there may be only one unit
        without = items.from_mean((sums.sum() - sums) / (examples - weights), examples, aggregate)
    units, noun = (len({*groups}), "group") if groups else (examples, "item")
    described = f"{units:,} {noun}" + "s" * (units != 1)
    key, score = items.fingerprint(ids, groups or []), items.total(outcome, aggregate)
    return Sample(key, described, examples, score, weights, without, means)
