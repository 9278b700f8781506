"""A table of runs, read as attempts at tasks: what the horizon and reliability are made from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from jumar._kernel.errors import InputError
from jumar._tables.cells import key
from jumar._tables.groups import grouped
from jumar._tables.numbers import BOOLEANS
from jumar._tables.table import Line, Table
from jumar._text import listed

PRESSURE = "pressure."
MINUTES = "human_minutes"
BLANK_GROUP = "(blank)"
_STATUSES = {"ok": "ok", "no_model": "no_model", "missing": "missing", "lost_in_ocr": "missing"}


@dataclass(frozen=True)
class TaskAttempt:
    task: str
    success: float
    place: tuple[float | None, ...]
    """On each axis."""


@dataclass(frozen=True)
class Attempts:
    groups: dict[str, list[TaskAttempt]]
    missing: int
    warnings: list[str]


def status_of(table: Table, line: Line) -> str:
    """`ok`, `no_model` or `missing`."""
    word = key(table.optional(line, "status")) or "ok"
    if word not in _STATUSES:
        raise table.error(line, "status", f"is not a status. Use {', '.join(_STATUSES)}.")
    return _STATUSES[word]


def row_list(numbers: Sequence[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}"


def axis_column(table: Table, axis: str) -> str:
    """An exported table has its axes under a prefix, which the user need not type."""
    return key(PRESSURE + axis if not table.has(axis) and table.has(PRESSURE + axis) else axis)


def read_attempts(
    table: Table, axes: Sequence[str], by: str | None, *, positive: bool = False
) -> Attempts:
    table.need(*axes)
    rows = [line.number for line in table.lines]
    names = table.names(by, BLANK_GROUP) if by else ["all"] * len(rows)
    tasks = table.names("task") if table.has("task") else list(map(str, rows))
    groups: dict[str, list[TaskAttempt]] = {name: [] for name in sorted(set(names))}
    left_out: dict[str, list[int]] = defaultdict(list)
    missing = 0
    for line, name, task in zip(table.lines, names, tasks, strict=True):
        status = status_of(table, line)
        success = None if status == "missing" else _success(table, line)
        if status == "no_model":
            if success:
                raise table.error(line, "success", "contradicts the status no_model. Change one.")
            success = 0.0
        if success is None:
            missing += 1
            if status == "ok":
                left_out["success"].append(line.number)
            continue
        place = tuple(table.number(line, axis) for axis in axes)
        for axis, value in zip(axes, place, strict=True):
            if value is None:
                left_out[axis].append(line.number)
            elif positive and value <= 0:
                raise table.error(line, axis, "is not a task's length. Give minutes above 0.")
        if all(value is None for value in place):
            missing += 1
        else:
            groups[name].append(TaskAttempt(task, success, place))
    if not any(groups.values()):
        raise InputError(
            f"{table.path}: no row has values for both success and {' or '.join(axes)}. "
            "Fill them in."
        )
    warnings = [
        f"No {column}, so left out where it is needed: {row_list(numbers)}."
        for column, numbers in left_out.items()
    ]
    if unnamed := [row for row, name in zip(rows, names, strict=True) if name == BLANK_GROUP]:
        warnings.append(f"No {by}, so grouped as {BLANK_GROUP}: {row_list(unnamed)}.")
    return Attempts(groups, missing, [*warnings, *_repeats(table), *_pooled(table, names)])


def by_task(attempts: Iterable[TaskAttempt]) -> list[list[TaskAttempt]]:
    return list(grouped(attempts, lambda attempt: attempt.task).values())


def _success(table: Table, line: Line) -> float | None:
    if (word := table.text(line, "success").casefold()) in BOOLEANS:
        return BOOLEANS[word]
    with suppress(InputError):
        value = table.number(line, "success", percent=True)
        if value is None or 0 <= value <= 1:
            return value
    mend = "is not a success rate. Write 0, 1, true, false, or a rate such as 0.8 or 80%."
    raise table.error(line, "success", mend)


def _repeats(table: Table) -> list[str]:
    if not table.has("task"):
        return ["There is no task column, so each row counts as a task of its own."]
    if table.has("seed"):
        table.refuse_repeats()
    # Without a seed, two rollouts of a task that end alike make the same row.
    if rows := [line.number for _, line in table.repeats()]:
        return [f"Duplicate of an earlier row, and counted as another rollout: {row_list(rows)}."]
    return []


def _pooled(table: Table, names: list[str]) -> list[str]:
    warnings = []
    for column in filter(table.has, ("agent", "model", "effort")):
        values = (table.text(line, column) for line in table.lines)
        if len(set(zip(names, values, strict=True))) > len(set(names)):
            warnings.append(f"Rows that differ in {column} are pooled; --by {column} parts them.")
    return warnings
