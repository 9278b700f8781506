"""The values that a constant may take."""

import math
from dataclasses import dataclass

from jumar._kernel.constants import names
from jumar._kernel.constants.literals import Constant
from jumar._kernel.constants.names import is_a

WHOLE_REACH = 4
REAL_REACH = 10


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    def position(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`, on the scale on which it is searched."""
        low, high = self.scaled(self.low), self.scaled(self.high)
        return (self.scaled(value) - low) / (high - low)

    def at(self, position: float) -> float:
        """With three digits, unless the range is so narrow that it needs more."""
        low, high = self.scaled(self.low), self.scaled(self.high)
        value = self.unscaled(low + position * (high - low))
        return min(max(float(f"{value:.{self.digits(value)}g}"), self.low), self.high)

    def digits(self, value: float) -> int:
        size = max(abs(self.low), abs(self.high))
        return 3 + max(0, round(math.log10(size / (self.high - self.low))))

    def scaled(self, value: float) -> float:
        return value

    def unscaled(self, value: float) -> float:
        return value


class LogRange(Range):
    def scaled(self, value: float) -> float:
        return math.log(max(value, self.low / 2))  # a penalty may start at zero

    def unscaled(self, value: float) -> float:
        return math.exp(value)


class NearOne(Range):
    """Searched by the logarithm of 1 - x, as 0.99 is to 0.9 what 0.999 is to 0.99."""

    def scaled(self, value: float) -> float:
        return -math.log(max(1 - value, 1e-12))

    def unscaled(self, value: float) -> float:
        return 1 - math.exp(-value)

    def digits(self, value: float) -> int:
        return 2 + int(-math.log10(1 - value))


def is_whole(constant: Constant) -> bool:
    """`weight_decay=0` and `lr: float = 1` are not."""
    real = (names.LEARNING_RATE, names.PENALTY, names.DROPOUT, names.AT_MOST_ONE)
    by_name = constant.value in (0, 1) and any(is_a(kind, constant) for kind in real)
    by_name |= constant.value == 0 and is_a(names.AVERAGING, constant)
    by_type = constant.declared == "float" or (by_name and constant.declared != "int")
    return isinstance(constant.value, int) and not by_type


def guessed(constant: Constant, now: float) -> Range:
    """It follows the best value outward, as far as is valid."""
    value = constant.value
    small, large = sorted((abs(value), abs(now)))
    if is_whole(constant):
        if value == 0:
            return Range(0, max(4, 2 * now))
        least = min(1 + is_a(names.AT_LEAST_TWO, constant), abs(value))
        low, high = max(small // WHOLE_REACH, least), large * WHOLE_REACH
        return LogRange(low, high) if value > 0 else Range(-high, -low)
    low, high = small / REAL_REACH, large * REAL_REACH
    if value < 0:
        return Range(-high, -low)
    if is_a(names.LEARNING_RATE, constant) and value:
        return LogRange(low, high)
    if is_a(names.DROPOUT, constant) and value < 1:
        return Range(0, max(large, min(large + 0.4, 0.9)))
    if 0.9 <= value < 1 or (0.5 <= value < 1 and is_a(names.AVERAGING, constant)):
        nearest = max((1 - large) / REAL_REACH, min(1e-6, 1 - large))
        return NearOne(max(1 - (1 - small) * REAL_REACH, min(small, 0.1)), 1 - nearest)
    if is_a(names.PENALTY, constant):
        return LogRange(low, high) if value else LogRange(1e-6, max(high, 0.1))
    if value == 1 and is_a(names.AT_MOST_ONE, constant):
        return Range(0.1, 1)
    if value < 1 and is_a(names.FRACTION, constant):
        return LogRange(low, min(high, 0.99)) if 0 < value <= 0.1 else Range(value / 10, 0.99)
    if value == 0:
        reach = max(1, 2 * large)
        return Range(-reach if is_a(names.SIGNED, constant) else 0, reach)
    return LogRange(low, high)
