"""A column of text in little memory, so that millions of rows fit."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from typing import TypeVar

import numpy as np

from jumar._arrays import Indices
from jumar._tables.cells import clean

H = TypeVar("H", bound=Hashable)


@dataclass
class Texts:
    """Cleaned cells. None has a line break, so each run of them is held as the lines of a text."""

    runs: list[str] = field(default_factory=list)

    def extend(self, cells: Sequence[str]) -> None:
        spaced = "|".join(["", *cells, ""])
        plain = spaced.isascii() and spaced.isprintable()
        if not plain or any(odd in spaced for odd in ("  ", " |", "| ")):
            cleaned = {cell: clean(cell) for cell in set(cells)}
            cells = [cleaned[cell] for cell in cells]
        self.runs += ["\n".join(cells)] if cells else []

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(run.split("\n") for run in self.runs)

    def __len__(self) -> int:
        return sum(run.count("\n") + 1 for run in self.runs)

    def last(self, count: int) -> list[str]:
        return [*Texts(self.runs[-count:])][-count:]

    def different(self) -> list[str]:
        """In the order of their first rows."""
        return list(dict.fromkeys(self))

    def has(self, pattern: str) -> bool:
        """`^` and `$` are the ends of a cell."""
        return any(map(re.compile(pattern, re.MULTILINE | re.ASCII).search, self.runs))

    def other_than(self, pattern: str) -> Iterator[str]:
        """The cells that it does not match in full."""
        others = re.compile(rf"^(?!(?:{pattern})$).*", re.MULTILINE | re.ASCII)
        return chain.from_iterable(map(others.findall, self.runs))

    def only(self, kept: Iterable[bool]) -> "Texts":
        wanted, texts = iter(kept), Texts()
        for cells in (run.split("\n") for run in self.runs):
            texts.extend([*compress(cells, [*islice(wanted, len(cells))])])
        return texts


def distinct(cells: Iterable[H]) -> tuple[list[H], Indices]:
    """The different cells in the order of their first rows, and each row's place among them."""
    places: dict[H, int] = {}
    found = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.int32)
    return list(places), found.astype(np.intp)
