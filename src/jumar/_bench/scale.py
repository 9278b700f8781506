"""The normalised score of AI4AI-Bench: 0 is uninformative, 0.1 as shipped, and 1 the optimum."""

import math
from dataclasses import dataclass
from typing import Literal

SHIPPED_SCORE = 0.1


@dataclass(frozen=True)
class Scale:
    direction: Literal["min", "max"]
    uninformative: float
    shipped: float
    optimum: float
    transform: Literal["identity", "log"] = "identity"

    def __post_init__(self) -> None:
        if self.direction not in ("min", "max"):
            raise ValueError(f"The direction must be min or max, not {self.direction!r}.")
        if self.transform not in ("identity", "log"):
            raise ValueError(f"The transform must be identity or log, not {self.transform!r}.")
        anchors = (self.uninformative, self.shipped, self.optimum)
        given = "uninformative is {}, shipped {} and optimum {}".format(*anchors)
        if not (math.isfinite(self.shipped) and math.isfinite(self.optimum)):
            raise ValueError(f"The shipped and optimum anchors must be finite, but {given}.")
        low, middle, high = anchors if self.direction == "max" else anchors[::-1]
        if not low < middle < high:
            sign = "<" if self.direction == "max" else ">"
            raise ValueError(
                f"The anchors are out of order: direction {self.direction} needs "
                f"uninformative {sign} shipped {sign} optimum, but {given}."
            )
        if self.transform == "log" and low <= 0:
            raise ValueError(f"The log transform needs anchors above 0, but {given}.")
        if math.isinf(self.uninformative) and (self.direction == "max" or self.shipped <= 0):
            raise ValueError(
                "An infinite uninformative anchor needs direction min and shipped above 0, "
                f"but the direction is {self.direction}, {given}. Give a finite one."
            )

    def score(self, raw: float | None) -> float:
        """None, for no model, scores 0. A value that the metric cannot take is a ValueError."""
        if raw is None:
            return 0.0
        if math.isnan(raw):
            raise ValueError("The raw score is not a number.")
        if self.transform == "log" and (raw < 0 or (raw == 0 and self.direction == "min")):
            raise ValueError(f"The log transform needs a raw score above 0, not {raw}.")
        value, shipped = self._quality(raw), self._quality(self.shipped)
        if value == math.inf:
            raise ValueError(f"The raw score is {raw}, which is infinitely good.")
        if value > shipped:
            gain = (value - shipped) / (self._quality(self.optimum) - shipped)
            return min(1.0, SHIPPED_SCORE + (1 - SHIPPED_SCORE) * gain)
        if math.isinf(self.uninformative):
            # The paper states no rule for this; the ratio reproduces its published cells.
            return SHIPPED_SCORE * (self.shipped / raw)
        floor = self._quality(self.uninformative)
        return max(0.0, SHIPPED_SCORE * ((value - floor) / (shipped - floor)))

    def _quality(self, raw: float) -> float:
        if self.transform == "log":
            raw = math.log(raw) if raw else -math.inf
        return raw if self.direction == "max" else -raw
