"""Bounds that a candidate must keep."""

import math
import operator
import re
from dataclasses import dataclass
from fractions import Fraction

from jumar._kernel.usage import TIMES, USAGE
from jumar._text import in_full

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass(frozen=True)
class Requirement:
    """A bound that another number must keep, such as `memory_gb < 40` or `loss <= 1.01x`."""

    metric: str
    comparison: str
    bound: float
    relative: bool = False
    """Whether `bound` is a multiple of the original's value."""

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
        comparison = "|".join(_COMPARISONS)
        found = re.fullmatch(rf"\s*([^<>=!]+?)\s*({comparison})\s*({number})\s*([xX×]?)\s*", text)  # noqa: RUF001
        if not found or not math.isfinite(float(found[3])):
            raise ValueError(
                f'{text!r} should be a metric, a comparison and a number: "ram < 40"; or, as a '
                'multiple of the original\'s value, "ram <= 1.1x"'
            )
        if found[4] and not 0 < float(found[3]) < 1e9:
            raise ValueError(f"{text!r} needs a multiple above zero, and below a billion")
        return cls(tracked_name(found[1]), found[2], float(found[3]), bool(found[4]))

    @property
    def side(self) -> int:
        """1 for an upper bound, -1 for a lower one, and 0 for `==` and `!=`."""
        return {"<": 1, ">": -1}.get(self.comparison[0], 0)

    @property
    def on_average(self) -> bool:
        """Whether it bounds a mean. A time jitters, and so may the original's own value."""
        return bool(self.side) and (self.relative or self.metric in TIMES)

    @property
    def standalone(self) -> bool:
        """Whether any one trial shows by itself if it is kept."""
        return not (self.relative or self.on_average)

    def limit(self, original: float) -> float:
        """`1.1x` lies a tenth of the original's size above it, even if that is negative."""
        if not self.relative:
            return self.bound
        return float(Fraction(original) + (Fraction(str(self.bound)) - 1) * abs(Fraction(original)))

    def holds(self, value: float, original: float = 0.0) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.limit(original)))

    def __str__(self) -> str:
        return f"{self.metric} {self.comparison} {in_full(self.bound)}{'x' * self.relative}"


def tracked_name(name: str) -> str:
    """A misspelt name of Jumar's own would be read from what a candidate prints."""
    if name.startswith("trial.") and name not in USAGE:
        raise ValueError(f"{name} is not among those that Jumar measures: {', '.join(USAGE)}")
    return name
