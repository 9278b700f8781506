"""Bounds that a candidate must keep."""

import operator
import re
from dataclasses import dataclass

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
    """A bound that another metric must keep, such as `memory_gb < 40`."""

    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
        found = re.fullmatch(rf"\s*([^<>=!]+?)\s*({'|'.join(_COMPARISONS)})\s*({number})\s*", text)
        if not found:
            raise ValueError(f'{text!r} should be a metric, a comparison and a number: "ram < 40"')
        return cls(found[1], found[2], float(found[3]))

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.bound))

    def __str__(self) -> str:
        return f"{self.metric} {self.comparison} {in_full(self.bound)}"
