"""One column of a table, once its kind is known."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jumar._arrays import Indices
from jumar._tables.texts import distinct

Kind = Literal["number", "date", "category", "text", "group"]

FEW_CLASSES = 10
MOST_CLASSES = 100


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    cells: NDArray[Any]
    """Floats for numbers, with nan where blank. Else strings or None, with dates in ISO 8601."""

    @classmethod
    def of(cls, name: str, kind: Kind, values: list[Any], places: Indices) -> "Column":
        """Each row has the value at its place."""
        return cls(name, kind, np.array(values, float if kind == "number" else object)[places])

    @property
    def blank(self) -> NDArray[np.bool_]:
        return np.isnan(self.cells) if self.kind == "number" else ~self.cells.astype(bool)

    @property
    def codes(self) -> Indices:
        """Equal for equal cells."""
        if self.kind == "number":
            return np.unique(self.cells, return_inverse=True)[1]
        return distinct(self.cells)[1]

    @property
    def variety(self) -> int:
        """How many different cells it has."""
        return len(np.unique(self.cells) if self.kind == "number" else set(self.cells))

    def at(self, rows: Indices) -> list[Any]:
        """None where blank."""
        some = Column(self.name, self.kind, self.cells[rows])
        return list(np.where(some.blank, np.array(None), some.cells).tolist())
