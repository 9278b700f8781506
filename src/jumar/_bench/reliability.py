"""Where on the pressure axes an agent succeeds often enough to be relied on."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.special import ndtri

from jumar._bench.attempts import (
    MINUTES,
    PRESSURE,
    TaskAttempt,
    axis_column,
    by_task,
    read_attempts,
)
from jumar._kernel.errors import InputError
from jumar._tables.table import read_table

Span = tuple[float, float]
"""The least and the greatest value seen in one level of an axis."""

_MOST_LEVELS = 8
_RESAMPLES = 2000
_TAIL = 0.025
_ROUNDING = 1e-12


@dataclass(frozen=True)
class PressureCell:
    at: dict[str, Span]
    tasks: int
    runs: int
    success: float | None = None
    """None, with all below, in a cell of too few tasks."""
    interval: Span | None = None
    reliable: bool | None = None


@dataclass(frozen=True)
class Prefix:
    up_to: float | None
    """None if the first level already ends it."""
    ended_by: str | None
    """`below_alpha` or `thin`; None if it covers every level."""
    levels: list[PressureCell]


@dataclass(frozen=True)
class Profile:
    cells: list[PressureCell]
    reliable_region: list[dict[str, Span]]
    robust_prefix: dict[str, Prefix]


@dataclass(frozen=True)
class Reliability:
    alpha: float
    min_tasks: int
    axes: dict[str, list[Span]]
    groups: dict[str, Profile]
    missing: int
    warnings: list[str]


def reliability(
    runs: Path,
    axes: Sequence[str] = (),
    *,
    alpha: float = 0.8,
    by: str | None = None,
    min_tasks: int = 5,
) -> Reliability:
    if not 0 < alpha <= 1:
        raise InputError(f"--alpha is {alpha:g}. Give a rate above 0 and up to 1, such as 0.8.")
    if min_tasks < 1:
        raise InputError(f"--min-tasks is {min_tasks}. Give 1 or more.")
    table = read_table(runs, ["success", *([by] if by else [])])
    declared = [column for column in table.columns if column.startswith(PRESSURE)]
    if not (axes or declared or table.has(MINUTES)):
        raise InputError(
            f"{runs} has no column {MINUTES}, and none that begins with {PRESSURE!r}. "
            "Name a column with --axis."
        )
    columns = list(dict.fromkeys(axis_column(table, a) for a in axes or declared or [MINUTES]))
    found = read_attempts(table, columns, by)
    every = [attempt for attempts in found.groups.values() for attempt in attempts]
    levels = {column: _levels(every, at, min_tasks) for at, column in enumerate(columns)}
    grid = _Grid(levels, alpha, min_tasks)
    groups = {name: grid.profile(attempts) for name, attempts in found.groups.items()}
    return Reliability(alpha, min_tasks, levels, groups, found.missing, found.warnings)


def _levels(attempts: list[TaskAttempt], axis: int, min_tasks: int) -> list[Span]:
    """From the tasks' places alone: levels cut with an eye on success would flatter it."""
    places = {(a.task, value) for a in attempts if (value := a.place[axis]) is not None}
    values = sorted(value for _, value in places)
    distinct = sorted(set(values))
    if len(distinct) <= _MOST_LEVELS:
        return [(value, value) for value in distinct]
    bins = min(max(len({task for task, _ in places}) // min_tasks, 1), _MOST_LEVELS)
    tops = sorted({values[len(values) * part // bins - 1] for part in range(1, bins + 1)})
    bottoms = [distinct[0], *(distinct[bisect_left(distinct, top) + 1] for top in tops[:-1])]
    return list(zip(bottoms, tops, strict=True))


@dataclass(frozen=True)
class _Grid:
    levels: dict[str, list[Span]]
    alpha: float
    min_tasks: int

    def profile(self, attempts: list[TaskAttempt]) -> Profile:
        joint: dict[tuple[Span, ...], list[TaskAttempt]] = defaultdict(list)
        along: dict[tuple[str, Span], list[TaskAttempt]] = defaultdict(list)
        for attempt in attempts:
            at = {
                axis: next(span for span in spans if value <= span[1])
                for (axis, spans), value in zip(self.levels.items(), attempt.place, strict=True)
                if value is not None
            }
            for level in at.items():
                along[level].append(attempt)
            if len(at) == len(self.levels):
                joint[tuple(at.values())].append(attempt)
        cells = [
            self._cell(dict(zip(self.levels, spans, strict=True)), joint[spans])
            for spans in sorted(joint)
        ]
        prefixes = {
            axis: _prefix(axis, [self._cell({axis: span}, along[axis, span]) for span in spans])
            for axis, spans in self.levels.items()
        }
        return Profile(cells, [cell.at for cell in cells if cell.reliable], prefixes)

    def _cell(self, at: dict[str, Span], attempts: list[TaskAttempt]) -> PressureCell:
        rates = sorted(fmean(run.success for run in task) for task in by_task(attempts))
        if len(rates) < self.min_tasks:
            return PressureCell(at, len(rates), len(attempts))
        rate = fmean(rates)
        reliable = rate >= self.alpha - _ROUNDING
        return PressureCell(at, len(rates), len(attempts), rate, _interval(rates), reliable)


def _prefix(axis: str, levels: list[PressureCell]) -> Prefix:
    up_to = None
    for cell in levels:
        if not cell.reliable:
            return Prefix(up_to, "thin" if cell.reliable is None else "below_alpha", levels)
        up_to = cell.at[axis][1]
    return Prefix(up_to, None if levels else "thin", levels)


def _interval(rates: list[float]) -> Span:
    """A bootstrap over tasks, widened to Wilson's: alone, it is sure of five passes in five."""
    size, rate = len(rates), fmean(rates)
    values, counts = np.unique(rates, return_counts=True)
    draws = np.random.default_rng(0).multinomial(size, counts / size, _RESAMPLES)
    low, high = np.quantile(draws @ values / size, [_TAIL, 1 - _TAIL])
    pull = ndtri(_TAIL) ** 2 / size
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return max(0.0, float(min(low, centre - half))), min(1.0, float(max(high, centre + half)))
