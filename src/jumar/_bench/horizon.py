"""The time horizon: the task length, in a person's minutes, that a model passes half the time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from jumar._arrays import Array
from jumar._bench.attempts import MINUTES, TaskAttempt, axis_column, by_task, read_attempts
from jumar._tables.table import read_table

_FLAT = 1e-6
_MOST_DOUBLINGS = 1000  # a float ends at 2 ** 1024


@dataclass(frozen=True, kw_only=True)
class Horizon:
    horizon: float | None = None
    slope: float | None = None
    reason: str | None = None
    """Why there is no horizon."""
    extrapolated: bool = False
    shortest: float | None = None
    longest: float | None = None
    tasks: int
    runs: int


@dataclass(frozen=True)
class Horizons:
    models: dict[str, Horizon]
    missing: int
    warnings: list[str]


class _NoFit(Exception):
    pass


def horizons(runs: Path, by: str = "model") -> Horizons:
    table = read_table(runs, [by, "success"])
    found = read_attempts(table, [axis_column(table, MINUTES)], by, positive=True)
    models = {name: _horizon(attempts) for name, attempts in found.groups.items()}
    longest_first = sorted(models.items(), key=lambda item: -(item[1].horizon or 0))
    return Horizons(dict(longest_first), found.missing, found.warnings)


def _horizon(attempts: list[TaskAttempt]) -> Horizon:
    if not attempts:
        return Horizon(reason="every run is missing", tasks=0, runs=0)
    tasks = by_task(attempts)
    # Sorted, so that the order of the rows cannot change even the last digit.
    rows = sorted((run.place[0], run.success, 1 / len(task)) for task in tasks for run in task)
    minutes, success, weight = np.array(rows, dtype=float).T
    horizon = slope = reason = None
    try:
        horizon, slope = _fit(np.log2(minutes), success, weight / weight.sum())
    except _NoFit as why:
        reason = str(why)
    return Horizon(
        horizon=horizon,
        slope=slope,
        reason=reason,
        extrapolated=horizon is not None and not minutes[0] <= horizon <= minutes[-1],
        shortest=float(minutes[0]),
        longest=float(minutes[-1]),
        tasks=len(tasks),
        runs=len(attempts),
    )


def _fit(length: Array, success: Array, weight: Array) -> tuple[float, float]:
    # An optimiser returns numbers even where the likelihood has no maximum, so check that first.
    passed, failed = length[success > 0], length[success < 1]
    if not failed.size:
        raise _NoFit("every run passed")
    if not passed.size:
        raise _NoFit("every run failed")
    if length.min() == length.max():
        raise _NoFit("every task has the same length")
    if passed.max() <= failed.min():
        raise _NoFit("perfect separation: no task that passed is longer than one that failed")
    if failed.max() <= passed.min():
        raise _NoFit("success does not fall as tasks get longer")

    centre, spread = length.mean(), length.std()
    design = np.column_stack([np.ones_like(length), (centre - length) / spread])

    def loss(line: Array) -> float:
        logit = design @ line
        return float(weight @ (np.logaddexp(0, logit) - success * logit))

    def gradient(line: Array) -> Array:
        return np.asarray(design.T @ (weight * (expit(design @ line) - success)))

    def curvature(line: Array) -> Array:
        chance = expit(design @ line)
        return np.asarray(design.T * (weight * chance * (1 - chance)) @ design)

    line = minimize(
        loss,
        np.zeros(2),
        method="trust-exact",
        jac=gradient,
        hess=curvature,
        options={"gtol": 1e-12},
    ).x
    if not np.abs(gradient(line)).max() < 1e-7:
        raise _NoFit("the fit did not converge")
    slope = float(line[1] / spread)
    if slope < _FLAT or abs(doublings := float(centre + line[0] / slope)) > _MOST_DOUBLINGS:
        raise _NoFit("success does not fall as tasks get longer")
    return 2**doublings, slope
