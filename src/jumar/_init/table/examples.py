"""From a table to labelled examples: what to predict, from which columns, in which split."""

import hashlib
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from jumar._init.table.columns import Column, Reader, is_unlabelled
from jumar._init.table.leaks import doubts, is_index, leak
from jumar._init.table.split import Splits, at_random, by_time, tie
from jumar._kernel.errors import InputError
from jumar._tables.read import Sheet, read_sheet

LEAST_ROWS = 30
LEAST_EVIDENCE = 6
"""Items or groups, with fewer of which no sign test can pass."""


@dataclass(frozen=True)
class Examples:
    target: Column
    inputs: list[Column]
    splits: Splits
    units: list[int]
    """Equal for rows that are not independent evidence."""
    dropped: int
    left_out: dict[str, str]
    notes: list[str]


def make_examples(
    path: Path, target: str, group: str | None, time: str | None, classify: bool | None, seed: int
) -> Examples:
    whole = read_sheet(path, [name for name in (target, group, time) if name])
    target, group, time = whole.find(target), group and whole.find(group), time and whole.find(time)
    if target in (group, time):
        raise InputError(f"{target} is the target, so it cannot also decide the split.")
    notes: list[str] = []
    sheet = _labelled(whole, target, notes)
    reader = Reader(sheet, notes)
    labels = reader.target(target, classify)
    inputs, left_out = _inputs(reader, labels, group, time)
    # With the labels in the seed, a candidate cannot undo the shuffle to learn the file's order.
    rng = random.Random(hashlib.sha256(repr((seed, labels.values)).encode()).digest())
    same = list(zip(*(column.values for column in inputs), strict=True))
    if time:
        times = next(column.values for column in inputs if column.name == time)
        if len(set(times)) < 3:
            raise InputError(f"{path}: {time} has under 3 different times; each split needs one.")
        splits, units = by_time(times, rng), tie(times)
    else:
        groups = reader.group(group) if group else []
        units = tie(same, groups)
        splits = at_random(units, labels.values if labels.kind == "category" else None, rng)
        if group:
            inputs.append(_renamed(group, groups, rng))
    if copies := len(same) - len(set(same)):
        notes.append(f"Rows with the same inputs are kept in one split; repeats: {copies:,}.")
    examples = Examples(
        labels, inputs, splits, units, len(whole.rows) - len(sheet.rows), left_out, notes
    )
    what = f"times in {time}" if time else f"groups in {group}" if group else "different rows"
    _weigh(path, examples, what)
    return examples


def _labelled(sheet: Sheet, target: str, notes: list[str]) -> Sheet:
    cells = sheet.columns[target]
    kept = [at for at, cell in enumerate(cells) if not is_unlabelled(cell)]
    if len(kept) < LEAST_ROWS:
        raise InputError(
            f"{sheet.path} has too few rows: {len(kept)} with a value for {target}. Three splits "
            f"need at least {LEAST_ROWS}."
        )
    if blanks := Counter(filter(is_unlabelled, cells)):
        kinds = ", ".join(f"{n:,} {repr(cell) if cell else 'blank'}" for cell, n in blanks.items())
        notes.append(f"Dropped {blanks.total():,} of the rows, which have no {target}: {kinds}.")
    return sheet.only(kept)


def _inputs(
    reader: Reader, target: Column, group: str | None, time: str | None
) -> tuple[list[Column], dict[str, str]]:
    inputs, left_out = [], {}
    for name in reader.sheet.columns:
        if name in (target.name, group):
            continue
        column = reader.time(name) if name == time else reader.feature(name)
        if name == time:
            if column.values == target.values:
                raise InputError(f"{name} is a copy of the target. Choose another for --time.")
            inputs.append(column)
        elif len(set(column.values)) == 1:
            left_out[name] = "it is the same in every row"
        elif reason := leak(column, target):
            left_out[name] = reason
        elif is_index(column):
            left_out[name] = "it is an id or a row number, which can give labels away"
        else:
            inputs.append(column)
    if not inputs:
        reasons = "".join(f" {name}: {reason}." for name, reason in left_out.items())
        raise InputError(f"{reader.sheet.path} has no column to predict from.{reasons}")
    reader.notes += doubts(inputs, target)
    return inputs, left_out


def _renamed(name: str, groups: list[str], rng: random.Random) -> Column:
    """A group's own name may tell its label, as `control_07` does."""
    distinct = list(dict.fromkeys(groups))
    rng.shuffle(distinct)
    names = {group: f"g{at}" for at, group in enumerate(distinct)}
    return Column(name, "group", [names[group] for group in groups])


def _weigh(path: Path, examples: Examples, what: str) -> None:
    """Refuses splits that could show nothing, and notes those that can show little."""
    splits, units, labels = examples.splits, examples.units, examples.target.values
    if min(map(len, splits.values())) < LEAST_EVIDENCE / 2:
        sizes = ", ".join(f"{len(rows)} {name}" for name, rows in splits.items())
        raise InputError(
            f"{path} has too few {what} to split: {len(set(units))}, which give {sizes} rows. "
            "Rows with the same inputs count as one. Add data, or split it in another way."
        )
    trained = {labels[row] for row in splits["train"]}
    if len(trained) == 1:
        raise InputError(
            f"{path}: the training rows would have only one class or value of "
            f"{examples.target.name}, {trained.pop()!r}. Add data, or split it in another way."
        )
    if examples.target.kind == "category" and (unseen := sorted(set(labels) - trained)):
        examples.notes.append(f"No training row has the class {', '.join(unseen)[:300]}.")
    if (count := len({units[row] for row in splits["sealed"]})) < LEAST_EVIDENCE:
        examples.notes.append(
            f"The sealed split has only {count} of the {what}, too few for a firm verdict."
        )
