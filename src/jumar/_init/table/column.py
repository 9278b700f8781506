"""One column of a table, once its kind is known."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from jumar._arrays import Array, Indices
from jumar._tables.sheet import Cells, distinct

Kind = Literal["number", "date", "category", "text", "group"]

FEW_CLASSES = 10
MOST_CLASSES = 100


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    cells: Cells
    """Floats for numbers, else strings, with dates in ISO 8601; null where blank."""

    @classmethod
    def of(cls, name: str, kind: Kind, values: list[Any], places: Indices) -> "Column":
        """Each row has the value at its place."""
        different = pa.array(values, pa.float64() if kind == "number" else pa.large_string())
        return cls(name, kind, pa.chunked_array([different.take(places)]))

    @property
    def amounts(self) -> Array:
        """Of a column of numbers; nan where blank."""
        return np.asarray(self.cells.to_numpy(), float)

    @property
    def codes(self) -> Indices:
        """Equal for equal cells."""
        return distinct(self.cells)[1]

    def at(self, rows: Indices) -> list[Any]:
        return list(self.cells.take(rows).to_pylist())
