"""What measurements say of a bound, given their noise."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jumar._kernel.requirements import Requirement
from jumar._kernel.usage import CPU_SECONDS, MEMORY_GB, SECONDS, TIMES
from jumar._text import number

_LEVEL, _STRICT_LEVEL = 0.025, 0.002
_SHARE_OF_JITTER, _JITTER_SECONDS = 0.1, 0.02
_NORMAL = statistics.NormalDist()


@dataclass(frozen=True)
class Standing:
    """A candidate's values of a bounded number, each beside the original's."""

    bound: Requirement
    values: Sequence[float]
    originals: Sequence[float]

    @cached_property
    def value(self) -> float:
        return statistics.mean(self.values)

    @cached_property
    def original(self) -> float:
        return statistics.mean(self.originals)

    @property
    def within(self) -> bool:
        """By the measurements alone, with no thought for their noise."""
        if self.bound.on_average:
            return self.bound.holds(self.value, self.original)
        return all(map(self.bound.holds, self.values, self.originals))

    @property
    def kept(self) -> bool:
        """Whether it is shown to hold."""
        if not (self.within and self.bound.on_average):
            return self.within
        return self._excess + self._margin(_LEVEL) <= self._jitter

    @property
    def broken(self) -> bool:
        """Whether it is shown not to."""
        if self.within or not self.bound.on_average:
            return not self.within
        level = _LEVEL if self._excess > self._jitter / 2 else _STRICT_LEVEL
        return self._excess >= self._margin(level)

    def chance(self, pairs: int, noise: float) -> float:
        """That a verdict of so many new pairs finds it kept."""
        if not (noise and self.bound.side):
            return float(self.within)
        if not self.bound.on_average:
            return _NORMAL.cdf(-self._excess / noise) ** pairs
        most = min(self._jitter - _t(pairs, _LEVEL) * noise / math.sqrt(pairs), 0.0)
        spread = noise * math.sqrt(1 / len(self.values) + 1 / pairs)
        return _NORMAL.cdf((most - self._excess) / spread)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of one pair's distance from the bound."""
        limits = map(self.bound.limit, self.originals)
        gaps = [value - limit for value, limit in zip(self.values, limits, strict=True)]
        return statistics.stdev(gaps) if len(gaps) > 1 else 0.0

    @property
    def told(self) -> str:
        bound, value, original = self.bound, self.value, self.original
        if not bound.on_average:
            pairs = zip(self.values, self.originals, strict=True)
            value, original = next((p for p in pairs if not bound.holds(*p)), (value, original))
        mean = f" on average over {len(self.values)} trials" * (len(self.values) > 1)
        said = f"`{bound}` is required, and it was {number(value, bound.limit(original))}"
        said += mean * bound.on_average
        if not bound.relative:
            return f"{said}."
        times = f" ({number(value / original, bound.bound)}x)" if original > 0 else ""
        return f"{said}, against the original's {number(original, value)}{times}."

    @property
    def _excess(self) -> float:
        return self.bound.side * (self.value - self.bound.limit(self.original))

    @property
    def _jitter(self) -> float:
        """How far the interval of a time may reach past a bound that its mean keeps."""
        if self.bound.metric not in TIMES:
            return 0.0
        return _SHARE_OF_JITTER * abs(self.bound.limit(self.original)) + _JITTER_SECONDS

    def _margin(self, level: float) -> float:
        size = len(self.values)
        return _t(size, level) * self.noise / math.sqrt(size) if size > 1 else math.inf


def plainly_broken(bound: Requirement, value: float, originals: Sequence[float]) -> str | None:
    """Why one trial is enough to fail a candidate, if it is. `originals` are from other seeds."""
    if len(originals) < 2:
        return None
    standing = Standing(bound, [value], [statistics.mean(originals)])
    limit, size = bound.limit(standing.original), len(originals)
    luck = _t(size, _STRICT_LEVEL) * statistics.stdev(originals) * math.sqrt(1 + 1 / size)
    if bound.metric == SECONDS:  # a busy machine can triple a short time, but hardly a long one
        luck = abs(limit) / 4 + min(2 * abs(limit), 30.0) + 1.0
    elif bound.metric == CPU_SECONDS:
        luck = abs(limit) / 2 + 0.1
    elif bound.metric == MEMORY_GB:
        luck = abs(limit) / 4 + 0.05
    plain = not luck or bound.side * (value - limit) > luck
    return standing.told if plain and not standing.within else None


def _t(size: int, level: float) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(max(size - 1, 1), level))
