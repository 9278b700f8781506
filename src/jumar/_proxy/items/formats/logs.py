"""What the logs of every evaluation tool come down to, and the choice of one metric from each."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jumar._kernel.errors import InputError
from jumar._proxy.items.formats.joining import Part
from jumar._proxy.items.matrix import BuiltOn, Matrix, is_among
from jumar._text import count


class Unfinished(InputError):
    """The log is sound, but its run did not end well."""


@dataclass(frozen=True)
class Log:
    """One model on one task."""

    path: Path
    model: str
    task: str
    ids: Sequence[str]
    """One for each attempt, so an id may repeat."""
    metrics: Mapping[str, Mapping[int, float | str]]
    """By the attempt's place in `ids`. Text is a value that is no score."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """Of each item's content, by its id."""
    notes: tuple[str, ...] = ()


def matrices(logs: Iterable[Log], metric: str | None, built_on: BuiltOn) -> Iterator[Part]:
    first: dict[str, tuple[Log, str]] = {}
    for log in logs:
        name = _choose(log, metric, built_on)
        other, its_name = first.setdefault(log.task, (log, name))
        if name != its_name:
            raise InputError(
                f"The task {log.task!r} is scored by {its_name!r} in {other.path}, but by "
                f"{name!r} in {log.path}. Give logs that share a metric, and name it with --metric."
            )
        yield log.path, _matrix(log, name, _changed(log, other))


def named_as(parts: Sequence[Part], known: Sequence[str]) -> Sequence[Part]:
    """Logs of one task lose its name, if the known items came from a table that had none."""
    items = {item for _, part in parts for item in part.items} if known else set()
    tasks = {item.partition(":")[0] for item in items}
    if len(tasks) != 1 or not items.isdisjoint(known) or set(map(_id, items)).isdisjoint(known):
        return parts
    note = f"The proxy's items name no task, and were taken to be those of {tasks.pop()}."
    return [
        (path, replace(part, items=tuple(map(_id, part.items)), notes=(*part.notes, note)))
        for path, part in parts
    ]


def _id(item: str) -> str:
    return item.partition(":")[2]


def _choose(log: Log, metric: str | None, built_on: BuiltOn) -> str:
    choices = [
        name
        for name, values in log.metrics.items()
        if any(isinstance(value, float) for value in values.values())
    ]
    if not choices:
        raise InputError(
            f"{log.path} has no metric with a score for each sample. Run the task with one, "
            "and with its samples logged."
        )
    if metric is None:
        items = (item for i in log.ids for item in (f"{log.task}:{i}", i)) if built_on else ()
        known = {name for item in items for name in built_on.get(item, ())}
        found = [name for name in choices if is_among(name, known)] or choices
    else:
        matches = (_matching(choices, wanted) for wanted in (metric, *metric.split("+")))
        found = next(filter(None, matches), [])
    if len(found) != 1:
        problem = "several metrics" if found else f"no metric {metric!r}"
        raise InputError(
            f"{log.path}: the task {log.task!r} has {problem}. Choose with --metric: "
            f"{' or '.join(map(repr, found or choices))}. Where tasks differ, join names with +."
        )
    return found[0]


def _matching(choices: Sequence[str], wanted: str) -> list[str]:
    """A name such as `exact_match,strict` also answers to its first part."""
    if wanted in choices:
        return [wanted]
    return [name for name in choices if name.partition(",")[0] == wanted]


def _matrix(log: Log, metric: str, notes: tuple[str, ...]) -> Matrix:
    attempts: dict[str, list[float]] = defaultdict(list)
    for at, value in log.metrics[metric].items():
        if isinstance(value, str) or value < 0 or value > 1:
            raise InputError(
                f"{log.path}, sample {log.ids[at]!r}: {metric} is {str(value)[:80]}, which is out "
                "of range or not a number. Choose a metric from 0 to 1 with --metric."
            )
        if not math.isnan(value):
            attempts[log.ids[at]].append(value)
    ids = list(dict.fromkeys(log.ids))
    if unscored := len(log.ids) - sum(map(len, attempts.values())):
        notes += (
            f"{log.path}: {unscored:,} of {count(len(log.ids), 'sample')} had an error or no "
            "score. They count as missing, not as wrong.",
        )
    if len(log.metrics) > 1:
        notes += (f"The scores of {log.task} are those of {metric}.",)
    scores = [math.fsum(attempts[i]) / len(attempts[i]) if attempts[i] else math.nan for i in ids]
    items = tuple(sys.intern(f"{log.task}:{i}") for i in ids)
    metrics = (metric,) * len(items)
    return Matrix((log.model,), items, np.array([scores]), notes=log.notes + notes, metrics=metrics)


def _changed(log: Log, other: Log) -> tuple[str, ...]:
    ids = [i for i, mark in log.fingerprints.items() if other.fingerprints.get(i, mark) != mark]
    if not ids:
        return ()
    return (
        f"{log.path} and {other.path} hold different documents for {count(len(ids), 'item')}, "
        f"such as {log.task}:{ids[0]}. Check that both ran the same version of the data.",
    )
