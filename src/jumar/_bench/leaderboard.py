"""From a grid's rows to its leaderboard. Tasks weigh equally, and are what is resampled."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from jumar._bench.row import Row
from jumar._tables.groups import grouped
from jumar._verdict.statistics.intervals import mean

Json = dict[str, Any]
FEW_TASKS = 8


def system_of(row: Row) -> str:
    return " ".join(part for part in (row.agent, row.model, row.effort) if part)


def leaderboard(rows: Sequence[Row]) -> Json:
    systems = grouped(rows, system_of)
    entries = [_entry(name, own) for name, own in systems.items()]
    entries.sort(key=lambda entry: -1 if entry["score"] is None else entry["score"], reverse=True)
    tasks = {row.task for row in rows}
    notes = []
    if len(tasks) < FEW_TASKS:
        notes.append("With so few tasks, resampling them gives too narrow intervals.")
    if any(len(entry["tasks"]) < len(tasks) for entry in entries):
        notes.append("Some systems are missing whole tasks, so compare by the paired differences.")
    return {
        "leaderboard": entries,
        "differences": [
            _difference(a["system"], b["system"], systems)
            for a, b in itertools.combinations(entries, 2)
        ],
        "effects": _effects([row for row in rows if row.score is not None]),
        "missing": sum(row.score is None for row in rows),
        "notes": notes,
    }


def _entry(name: str, rows: list[Row]) -> Json:
    done = [row for row in rows if row.score is not None]
    tasks = _by_task(done, lambda row: row.score)
    tries = [[bool(row.success) for row in own] for own in grouped(done, lambda r: r.task).values()]
    sizes = range(1, min(map(len, tries), default=0) + 1)
    changed = [row for row in done if row.mechanism is not None]
    costs = [row.cost for row in done]
    ended = [row.last < row.best for row in done if row.last is not None and row.best is not None]
    return {
        "system": name,
        **{key: getattr(rows[0], key) for key in ("agent", "model", "effort")},
        "score": mean(tasks.values()),
        "interval": _interval(list(tasks.values())),
        "tasks": tasks,
        "runs": len(done),
        "missing": len(rows) - len(done),
        "pass@k": {
            str(k): mean(1 - _all_of([not won for won in t], k) for t in tries) for k in sizes
        },
        "pass^k": {str(k): mean(_all_of(t, k) for t in tries) for k in sizes},
        "best": mean(_by_task(done, lambda row: row.best).values()),
        "last": mean(_by_task(done, lambda row: row.last).values()),
        "ended_below_best": mean(ended),
        "cost": None if None in costs else mean(costs),
        "mechanism_share": mean(row.mechanism for row in changed),
        "mechanism_score": mean(row.score for row in changed if row.mechanism),
        "other_score": mean(row.score for row in changed if not row.mechanism),
    }


def _all_of(outcomes: list[bool], k: int) -> float:
    """The chance that k of these, drawn without replacement, are all true."""
    return math.comb(sum(outcomes), k) / math.comb(len(outcomes), k)


def _difference(a: str, b: str, systems: dict[str, list[Row]]) -> Json:
    """Only on the tasks and seeds that both have."""
    theirs = {(row.task, row.seed): row.score for row in systems[b]}

    def lead(row: Row) -> float | None:
        other = theirs.get((row.task, row.seed))
        return None if row.score is None or other is None else row.score - other

    leads = list(_by_task(systems[a], lead).values())
    return {
        "a": a,
        "b": b,
        "difference": mean(leads),
        "interval": _interval(leads),
        "tasks": len(leads),
    }


def _effects(rows: list[Row]) -> Json | None:
    """A two-way decomposition, on the tasks that every pairing of agent and model has.

    Efforts are averaged over, and agents that ask no model are left out.
    """
    rows = [row for row in rows if row.model]
    agents, models = (sorted({getattr(row, key) for row in rows}) for key in ("agent", "model"))
    efforts = {row.effort for row in rows}
    cells = [
        _by_task([r for r in rows if (r.agent, r.model, r.effort) == cell], lambda row: row.score)
        for cell in itertools.product(agents, models, efforts)
    ]
    tasks = sorted(set.intersection(*map(set, cells))) if cells else []
    if len(agents) * len(models) < 2 or not tasks:
        return None
    scores = np.array([[cell[task] for task in tasks] for cell in cells])
    scores = scores.reshape(len(agents), len(models), len(efforts), -1).mean(axis=2)
    grand = scores.mean(axis=(0, 1))
    of_agent, of_model = scores.mean(axis=1) - grand, scores.mean(axis=0) - grand
    both = scores - grand - of_agent[:, None] - of_model[None]

    def named(names: Iterable[str], effects: Any) -> Json:
        return {
            name: {"effect": float(by_task.mean()), "interval": _interval(list(by_task))}
            for name, by_task in zip(names, effects, strict=True)
        }

    pairings = (f"{agent} {model}" for agent, model in itertools.product(agents, models))
    return {
        "agent": named(agents, of_agent),
        "model": named(models, of_model),
        "interaction": named(pairings, both.reshape(-1, len(tasks))),
    }


def _by_task(rows: Iterable[Row], value: Callable[[Row], float | None]) -> dict[str, float]:
    means = {task: mean(map(value, own)) for task, own in grouped(rows, lambda r: r.task).items()}
    return {task: value for task, value in means.items() if value is not None}


def _interval(by_task: list[float]) -> list[float] | None:
    if len(by_task) < 2:
        return None
    sample, rng = (np.array(by_task),), np.random.default_rng(0)
    found = stats.bootstrap(sample, np.mean, method="percentile", rng=rng).confidence_interval
    return [float(found.low), float(found.high)]
