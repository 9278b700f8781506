"""From a table to labelled examples: what to predict, from which columns, in which split."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.random import Generator

from jumar._arrays import Indices
from jumar._init.table.column import Column, Kind
from jumar._init.table.leaks import Leaks, is_index
from jumar._init.table.reader import Reader
from jumar._init.table.split import Splits, alike, at_random, by_time, tie
from jumar._kernel.errors import InputError
from jumar._tables.cells import is_blank
from jumar._tables.numbers import BOOLEANS
from jumar._tables.read import open_table
from jumar._tables.records import RECORDS, stream_records
from jumar._tables.sheet import Sheet
from jumar._tables.workbook import WORKBOOKS, stream_workbook

LEAST_ROWS = 30
LEAST_EVIDENCE = 6
"""Items or groups, with fewer of which no sign test can pass."""
ROLES = ("number", "category", "text", "date", "ignore")


@dataclass(frozen=True)
class Request:
    """What the user has said of the table."""

    path: Path
    target: str
    group: str | None = None
    time: str | None = None
    sheet: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    classify: bool | None = None
    """None if the target's values are to decide."""
    seed: int = 0


@dataclass(frozen=True)
class Examples:
    target: Column
    inputs: list[Column]
    splits: Splits
    units: Indices
    """Equal for rows that are not independent evidence."""
    dropped: int
    left_out: dict[str, str]
    notes: list[str]


def make_examples(request: Request) -> Examples:
    whole, notes = _read(request), list[str]()
    request, total = _resolved(request, whole), len(whole.rows)
    reader = Reader(_labelled(whole, request, notes), notes)
    labels = reader.target(request.target, request.classify)
    # With the labels in the seed, a candidate cannot undo the shuffle to learn the file's order.
    values = labels.cells if labels.kind == "number" else labels.codes
    rng = np.random.default_rng([abs(request.seed), *hashlib.sha256(values.tobytes()).digest()])
    groups = reader.group(request.group).codes if request.group else None
    inputs, left_out = _inputs(reader, request, labels, rng)
    if request.time:
        times = next(column.cells for column in inputs if column.name == request.time)
        ranks = np.unique(times, return_inverse=True)[1]
        if ranks.max() < 2:
            raise InputError(
                f"{request.path}: {request.time} has under 3 different times; each split needs one."
            )
        splits, units = by_time(ranks, groups, rng), ranks if groups is None else groups
    else:
        same = alike((column.codes for column in inputs), len(values))
        if copies := len(same) - int(same.max()) - 1:
            notes.append(f"Rows with the same inputs are kept in one split; repeats: {copies:,}.")
        units = same if groups is None else tie(same, groups)
        splits = at_random(units, labels.codes if labels.kind == "category" else None, rng)
    if request.group and groups is not None:
        inputs.append(_renamed(request.group, groups, rng))
    kept = sum(map(len, splits.values()))
    if kept < len(values):
        notes.append(
            f"Dropped {len(values) - kept:,} of the rows, so that each split has both its own "
            "groups and its own times. To predict later rows of known groups, leave out --group."
        )
    examples = Examples(labels, inputs, splits, units, total - kept, left_out, notes)
    _weigh(request, examples)
    return examples


def _read(request: Request) -> Sheet:
    path, likely = request.path, [*filter(None, (request.target, request.group, request.time))]
    if path.suffix.lower() in WORKBOOKS:
        return Sheet.of(stream_workbook(path, likely, request.sheet))
    if request.sheet is not None:
        raise InputError(f"--sheet is for a workbook, and {path} is none.")
    if path.name.lower().removesuffix(".gz").endswith(RECORDS):
        return Sheet.of(stream_records(path))
    with open_table(path, likely) as stream:
        return Sheet.of(stream)


def _resolved(request: Request, sheet: Sheet) -> Request:
    """With each column under the table's own name for it."""
    target, group, time = sheet.find(request.target), request.group, request.time
    group, time = group and sheet.find(group), time and sheet.find(time)
    roles = {sheet.find(name): role for name, role in request.roles.items()}
    if target in (group, time):
        raise InputError(f"{target} is the target, so it cannot also decide the split.")
    if group and group == time:
        raise InputError("--group and --time need different columns.")
    if taken := roles.keys() & {group, time}:
        raise InputError(f"{taken.pop()} decides the split, so --column cannot give it a role.")
    classify = {None: request.classify, "number": False, "category": True}.get(roles.get(target))
    if target in roles and (classify is None or request.classify not in (None, classify)):
        raise InputError(f"{target} is the target: a number or a category, to suit --metric.")
    return replace(request, target=target, group=group, time=time, roles=roles, classify=classify)


def _labelled(sheet: Sheet, request: Request, notes: list[str]) -> Sheet:
    target, cells = request.target, sheet.columns[request.target]
    short = Counter(cell for cell in cells if len(cell) <= 4)
    # `None` is often a class, and so is `-` beside `+`.
    blanks = {
        cell: count
        for cell, count in short.items()
        if is_blank(cell) and cell.casefold() not in ("none", "-")
    }
    if request.roles.get(target) == "category":
        blanks = {cell: count for cell, count in blanks.items() if not cell}
    elif "NA" in blanks and _are_codes({*cells.different()[:200]} - {*blanks}):
        del blanks["NA"]
        notes.append(f"NA is taken as a class of {target}. If it means missing, leave it blank.")
    kept = [cell not in blanks for cell in cells]
    if sum(kept) < LEAST_ROWS:
        raise InputError(
            f"{sheet.path} has too few rows: {sum(kept)} with a value for {target}. Three splits "
            f"need at least {LEAST_ROWS}."
        )
    if not blanks:
        return sheet
    kinds = ", ".join(f"{n:,} {repr(cell) if cell else 'blank'}" for cell, n in blanks.items())
    remedy = f" If that is a class, give --column '{target}=category'." * any(blanks)
    dropped = sum(blanks.values())
    notes.append(f"Dropped {dropped:,} of the rows, which have no {target}: {kinds}.{remedy}")
    return sheet.only(kept)


def _are_codes(classes: set[str]) -> bool:
    """As EU and APAC are, beside which NA is one too."""
    return bool(classes) and all(
        re.fullmatch(r"[A-Z]{2,5}", one) and one.casefold() not in BOOLEANS for one in classes
    )


def _inputs(
    reader: Reader, request: Request, target: Column, rng: Generator
) -> tuple[list[Column], dict[str, str]]:
    inputs, left_out, leaks = [], {}, Leaks(target, rng)
    for name in [name for name in reader.sheet.columns if name not in (target.name, request.group)]:
        if (role := request.roles.get(name)) == "ignore":
            left_out[name] = "--column says to ignore it"
        elif name == request.time:
            inputs.append(column := reader.time(name))
            if np.array_equal(column.cells, target.cells):
                raise InputError(f"{name} is a copy of the target. Choose another for --time.")
        elif role:
            inputs.append(column := reader.as_told(name, cast(Kind, role)))
            if reason := leaks.made_from_target(column):
                reader.notes.append(f"{name} is kept, as --column says, though {reason}.")
        elif reason := _useless(column := reader.feature(name), leaks):
            left_out[name] = reason
        else:
            inputs.append(column)
    if not inputs:
        reasons = "".join(f" {name}: {reason}." for name, reason in left_out.items())
        raise InputError(
            f"{request.path} has no column to predict from.{reasons} To keep one, give its role: "
            "--column NAME=text."
        )
    reader.notes += leaks.doubts(inputs)
    return inputs, left_out


def _useless(column: Column, leaks: Leaks) -> str | None:
    different = column.variety
    if different == 1:
        return "it is the same in every row"
    index = is_index(column, different - bool(column.blank.any()))
    return leaks.made_from_target(column) or (
        "it is an id or a row number, which can give labels away" if index else None
    )


def _renamed(name: str, groups: Indices, rng: Generator) -> Column:
    """A group's own name may tell its label, as `control_07` does."""
    return Column.of(name, "group", [f"g{at}" for at in rng.permutation(groups.max() + 1)], groups)


def _weigh(request: Request, examples: Examples) -> None:
    """Refuses splits that could show nothing, and notes those that can show little."""
    path, splits, units, target = request.path, examples.splits, examples.units, examples.target
    what = f"times in {request.time}" if request.time else "different rows"
    what = f"groups in {request.group}" if request.group else what
    if min(map(len, splits.values())) < LEAST_EVIDENCE / 2:
        sizes = ", ".join(f"{len(rows)} {name}" for name, rows in splits.items())
        raise InputError(
            f"{path} has too few {what} to split: {len(np.unique(units))}, which give {sizes} "
            "rows. Rows with the same inputs count as one. Add data, or split it in another way."
        )
    trained = {*target.at(splits["train"])}
    if len(trained) == 1:
        raise InputError(
            f"{path}: the training rows would have only one class or value of {target.name}, "
            f"{trained.pop()!r}. Add data, or split it in another way."
        )
    if target.kind == "category":
        unseen = sorted({*target.cells} - trained)
        if unseen:
            examples.notes.append(f"No training row has the class {', '.join(unseen)[:300]}.")
    if (count := len(np.unique(units[splits["sealed"]]))) < LEAST_EVIDENCE:
        examples.notes.append(
            f"The sealed split has only {count} of the {what}, too few for a firm verdict."
        )
