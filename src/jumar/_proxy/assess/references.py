"""What expensive benchmarks say of each model: the scores that an evaluator should match."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables.cells import key
from jumar._tables.groups import repeats
from jumar._tables.numbers import from_percent
from jumar._tables.table import Line, Table, read_table
from jumar._text import listed

Split = Literal["dev", "sealed"]

_SEALED = {"dev": False, "development": False, "sealed": True}
_ELO = 400, 4000


@dataclass(frozen=True)
class Target:
    name: str
    domain: str
    sealed: bool
    description: str


@dataclass(frozen=True)
class References:
    targets: tuple[Target, ...]
    models: tuple[str, ...]
    sealed_models: frozenset[str]
    values: Array
    """Models by targets, on [0, 1]. NaN is missing, never zero."""
    notes: tuple[str, ...] = ()
    """What the reader should be told about how the files were read."""

    @property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(target.domain for target in self.targets))

    def only(self, models: Split | None = None, targets: Split | None = None) -> "References":
        """Without the notes, which may name what is left out."""
        rows = _within(models, (model in self.sealed_models for model in self.models))
        columns = _within(targets, (target.sealed for target in self.targets))
        kept = tuple(self.models[row] for row in rows)
        return References(
            tuple(self.targets[column] for column in columns),
            kept,
            self.sealed_models.intersection(kept),
            self.values[rows][:, columns],
        )


def read_references(reference: Path, targets: Path, models: Path | None) -> References:
    """A model that only the models file names has a row of blanks, so it keeps its split."""
    found = tuple(_read_targets(targets))
    names = [target.name for target in found]
    table = read_table(reference, ["model"])
    if absent := [name for name in names if not table.has(name)]:
        raise InputError(
            f"{targets} has targets with no column in {reference}: {listed(absent)}. Its columns "
            f"are {listed(other_columns(table, []))}. Spell them alike, or remove those targets."
        )
    notes: list[str] = []
    scored, values = read_scores(table, names, notes)
    if unused := other_columns(table, names):
        notes.append(f"Columns of {reference} that are not in {targets}: {listed(unused)}.")
    unscored: list[str] = []
    sealed: frozenset[str] = frozenset()
    if models:
        panel = read_table(models, ["model"])
        named = _distinct(panel, "model")
        refuse_respellings(named, scored, str(models), str(reference))
        if panel.has("split") and (unplaced := [m for m in scored if m not in named]):
            raise InputError(
                f"{reference} has models with no split in {models}: {listed(unplaced)}. "
                "Add them there, or spell them alike."
            )
        sealed = frozenset(
            m for m, row in zip(named, panel.lines, strict=True) if _sealed(panel, row)
        )
        if unscored := [model for model in named if model not in scored]:
            notes.append(f"Models of {models} that are not in {reference}: {listed(unscored)}.")
    values = np.vstack([values, np.full((len(unscored), len(names)), np.nan)])
    return References(found, (*scored, *unscored), sealed, values, tuple(notes))


def read_scores(table: Table, columns: Sequence[str], notes: list[str]) -> tuple[list[str], Array]:
    """The models, and a row of the columns' scores for each. `notes` is told of any rescaling."""
    scores = [_rescaled(table, name, notes) or _scores(table, name) for name in columns]
    return _distinct(table, "model"), np.array(scores).T


def _rescaled(table: Table, column: str, notes: list[str]) -> list[float] | None:
    """A column that can only be percentages, or Elo ratings. Marks out of ten could be either."""
    if any(table.is_percent(line, column) for line in table.lines):
        return None
    values = np.array([table.number(line, column) for line in table.lines], float)
    known, where = values[values > 0], f"{table.path}: {column}"
    if not known.size or np.any(values < 0):
        return None
    if known.min() > 1 and 10 < known.max() <= 100:
        notes.append(f"{where} runs from 0 to 100, and was read as percentages.")
        return [from_percent(value) for value in values]
    if np.nanmin(values) >= _ELO[0] and known.max() <= _ELO[1]:
        notes.append(f"{where} was read as Elo: each is now its chance against the mean rating.")
        return [*(1 / (1 + 10 ** ((known.mean() - values) / 400)))]
    return None


def other_columns(table: Table, used: Iterable[str]) -> list[str]:
    known = {"", "model", *map(key, used)}
    return [column for column in table.columns if column not in known]


def refuse_respellings(names: Iterable[str], others: Sequence[str], here: str, there: str) -> None:
    spelled = {key(other): other for other in others}
    for name in names:
        if name not in others and key(name) in spelled:
            raise InputError(
                f"The model {name!r} in {here} is {spelled[key(name)]!r} in {there}. "
                "Spell them alike."
            )


def _within(split: Split | None, sealed: Iterable[bool]) -> list[int]:
    return [at for at, hidden in enumerate(sealed) if split is None or hidden == _SEALED[split]]


def _read_targets(path: Path) -> Iterator[Target]:
    table = read_table(path, ["target", "domain"])
    names, domains = _distinct(table, "target"), table.names("domain")
    first: dict[str, str] = {}
    for domain, line in zip(domains, table.lines, strict=True):
        if (other := first.setdefault(key(domain), domain)) != domain:
            raise table.error(line, "domain", f"is {other!r} in an earlier row. Spell them alike.")
    for name, domain, line in zip(names, domains, table.lines, strict=True):
        sealed = _sealed(table, line)
        yield Target(
            name,
            domain,
            sealed,
            table.optional(line, "description") or table.optional(line, "name"),
        )


def _sealed(table: Table, line: Line) -> bool:
    word = key(table.text(line, "split")) if table.has("split") else "dev"
    if word not in _SEALED:
        raise table.error(line, "split", "is not a split. Write dev or sealed.")
    return _SEALED[word]


def _distinct(table: Table, column: str) -> list[str]:
    names = table.names(column)
    for earlier, at in repeats(map(key, names)):
        mend = f"is a duplicate of the {column} in row {table.lines[earlier].number}."
        raise table.error(table.lines[at], column, f"{mend} Keep one row for each.")
    return names


def _scores(table: Table, column: str) -> list[float]:
    values = [table.number(line, column, percent=True) for line in table.lines]
    # Zero is the same in either unit.
    filled = [(line, value) for line, value in zip(table.lines, values, strict=True) if value]
    marked = next((line for line, _ in filled if table.is_percent(line, column)), None)
    for line, value in filled:
        if marked and not table.is_percent(line, column):
            raise table.error(
                line,
                column,
                f"has no % sign, but row {marked.number} has: percentages are mixed with "
                "fractions. Write the whole column one way.",
            )
        if 1 < value <= 100 and not marked:
            raise table.error(
                line,
                column,
                "may be a percentage, or a mark on another scale. Write the column as fractions "
                "from 0 to 1, or give each percentage a % sign.",
            )
        if not 0 <= value <= 1:
            raise table.error(
                line, column, "is outside [0, 1]. Rescale it, or leave it blank if it is missing."
            )
    return [math.nan if value is None else value for value in values]
