"""Normalised scores for a table of raw results."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar._bench.attempts import BLANK_GROUP, row_list, status_of
from jumar._bench.scale import Scale
from jumar._kernel.errors import InputError
from jumar._tables.cells import key
from jumar._tables.table import Line, Table, read_table
from jumar._verdict.statistics.intervals import mean

_ANCHORS = ("uninformative", "shipped", "optimum")
_OUTCOMES = ("raw", "status", "shipped", "score", "published_score")


@dataclass(frozen=True)
class TableScores:
    mean: float | None
    groups: dict[str, float | None]
    """Best first. None where every row is missing."""
    scored: int
    no_model: int
    """These are among the scored, as zeros."""
    missing: int
    counts: dict[str, dict[str, int]]
    warnings: list[str]


@dataclass(frozen=True)
class _Anchors:
    row: int
    fields: dict[str, Any]
    """A Scale's, though `shipped` may be None until a result gives it."""
    percent: bool

    @property
    def fractions(self) -> bool:
        return all(0 <= (self.fields[name] or 0) <= 1 for name in _ANCHORS)


def score_table(results: Path, anchors: Path, by: str | None = None) -> TableScores:
    table = read_table(results, ["task", "raw", *([by] if by else [])])
    known = _read_anchors(anchors)
    table.refuse_repeats()
    names = table.names(by, BLANK_GROUP) if by else [""] * len(table.lines)
    groups: dict[str, list[float | None]] = defaultdict(list)
    covered: dict[str, set[str]] = defaultdict(set)
    beyond, blank, no_model = [], [], 0
    for line, task, name in zip(table.lines, table.names("task"), names, strict=True):
        if task not in known:
            listed = ", ".join(known)[:300]
            raise table.error(line, "task", f"is not in {anchors}. Add it, or use one of {listed}.")
        status = status_of(table, line)
        raw = None if status == "missing" else _measured(table, line, "raw", known[task])
        score = None
        if status == "no_model":
            if raw:
                raise table.error(line, "raw", "contradicts the status no_model. Change one.")
            score, no_model = 0.0, no_model + 1
        elif raw is not None:
            scale = _scale(table, line, known[task], anchors)
            try:
                score = scale.score(raw)
            except ValueError as error:
                raise table.error(line, "raw", f"cannot be scored. {error}") from None
            if score == 1 and raw != scale.optimum:
                beyond.append(line.number)
        elif status == "ok":
            blank.append(line.number)
        groups[name].append(score)
        if score is not None:
            covered[name].add(task)

    unnamed = [line.number for line, n in zip(table.lines, names, strict=True) if n == BLANK_GROUP]
    repeated = [line.number for _, line in table.repeats(ignoring=_OUTCOMES)]
    warnings = [
        f"{what}: {row_list(rows)}."
        for rows, what in (
            (blank, "No raw score, so counted as missing"),
            (beyond, "Beyond the optimum, so scored 1; check the units"),
            (unnamed, f"No {by}, so grouped as {BLANK_GROUP}"),
            (repeated, "Same as an earlier row but for the result, and counted as another run"),
        )
        if rows
    ]
    tasks = set().union(*covered.values())
    if partial := [name for name in groups if by and covered[name] != tasks]:
        warnings.append(f"Not scored on every task, so not comparable: {', '.join(partial)}.")
    every = [score for scores in groups.values() for score in scores]
    means = {name: mean(scores) for name, scores in sorted(groups.items()) if by}
    return TableScores(
        mean=mean(every),
        groups=dict(sorted(means.items(), key=lambda item: 1 if item[1] is None else -item[1])),
        no_model=no_model,
        counts={name: _counts(groups[name]) for name in means},
        warnings=warnings,
        **_counts(every),
    )


def _counts(scores: list[float | None]) -> dict[str, int]:
    return {"scored": len(scores) - scores.count(None), "missing": scores.count(None)}


def _measured(table: Table, line: Line, column: str, anchors: _Anchors) -> float | None:
    """A percent sign has one meaning only where the task's anchors lie between 0 and 1."""
    value = table.number(line, column, percent=anchors.fractions, infinite=column == "raw")
    if anchors.percent and (value or 0) > 1 and not table.is_percent(line, column):
        raise table.error(line, column, "has no percent sign, but its anchors have. Add it.")
    return value


def _scale(table: Table, line: Line, anchors: _Anchors, path: Path) -> Scale:
    own = _measured(table, line, "shipped", anchors) if table.has("shipped") else None
    if own is None:
        if anchors.fields["shipped"] is None:
            raise InputError(
                f"{table.path}, row {line.number}, column shipped: there is no value here or in "
                f"{path}, row {anchors.row}. Give the original's raw score in one of them."
            )
        return Scale(**anchors.fields)
    try:
        return Scale(**{**anchors.fields, "shipped": own})
    except ValueError as error:
        raise table.error(
            line, "shipped", f"does not fit {path}, row {anchors.row}. {error}"
        ) from None


def _read_anchors(path: Path) -> dict[str, _Anchors]:
    table = read_table(path, ["task", "direction", "uninformative", "optimum"])
    known: dict[str, _Anchors] = {}
    for line, task in zip(table.lines, table.names("task"), strict=True):
        if task in known:
            raise table.error(line, "task", f"is a duplicate of row {known[task].row}. Keep one.")
        fields: dict[str, Any] = {"shipped": None}
        for column, allowed in (("direction", ("min", "max")), ("transform", ("identity", "log"))):
            word = key(table.optional(line, column))
            fields[column] = word or ("identity" if column == "transform" else "")
            if fields[column] not in allowed:
                raise table.error(line, column, f"is not a {column}. Use {' or '.join(allowed)}.")
        given = [column for column in _ANCHORS if table.has(column)]
        for column in given:
            fields[column] = table.number(
                line, column, percent=True, infinite=column == "uninformative"
            )
            if fields[column] is None and column != "shipped":
                raise table.error(line, column, "is no anchor. Give a number.")
        percents = [column for column in given if table.is_percent(line, column)]
        known[task] = _Anchors(line.number, fields, bool(percents))
        if percents and not known[task].fractions:
            raise table.error(
                line,
                percents[0],
                "is a percentage, but the row's anchors do not all lie from 0% to 100%. "
                "Write all three as plain numbers.",
            )
        if fields["shipped"] is not None:
            try:
                Scale(**fields)
            except ValueError as error:
                raise InputError(f"{path}, row {line.number}, task {task}: {error}") from None
    return known
