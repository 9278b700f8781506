"""Gives a Parquet file the shape of a CSV table, so that both are read by the same rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables.cells import trim
from jumar._tables.csv import BLOCK_CELLS, Block, Stream

_COLUMNS_AT_ONCE = 1000
_NUMERIC = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_null)


@dataclass(frozen=True, kw_only=True)
class _Parquet(Stream):
    file: ParquetFile

    def typed(self, numbers: Sequence[int]) -> tuple[Array, Iterator[Block]] | None:
        schema = self.file.schema_arrow
        names, types = schema.names, schema.types
        if not all(any(test(kind) for test in _NUMERIC) for kind in {types[at] for at in numbers}):
            return None
        values = np.empty((len(numbers), self.file.metadata.num_rows))
        for start in range(0, len(numbers), _COLUMNS_AT_ONCE):
            some = [names[at] for at in numbers[start : start + _COLUMNS_AT_ONCE]]
            table = self.file.read(some, use_threads=False).select(some)
            for at, column in enumerate(table.columns, start):
                values[at] = column.to_numpy()
        others = sorted(set(range(len(names))) - set(numbers))
        return values.T, _blocks(self.file, [names[at] for at in others])


@contextmanager
def stream_parquet(path: Path) -> Iterator[Stream]:
    try:
        with path.open("rb") as source:
            file = ParquetFile(source)
            yield _Parquet(path, list(map(trim, file.schema_arrow.names)), _blocks(file), file=file)
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as Parquet: {cause}") from None


def _blocks(file: ParquetFile, columns: list[str] | None = None) -> Iterator[Block]:
    first = 1
    for batch in file.iter_batches(columns=columns, use_threads=False):
        height, width = batch.num_rows, batch.num_columns
        text = pa.concat_arrays([_text(column) for column in batch.columns])
        step = BLOCK_CELLS // width + 1
        for start in range(0, height, step):
            rows = np.arange(start, min(start + step, height))
            cells = text.take((rows[:, None] + height * np.arange(width)).ravel())
            yield Block((rows + first).tolist(), cells.to_numpy(zero_copy_only=False).tolist())
        first += height


def _text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.repeat(f"a value of type {column.type}", len(column)).cast(pa.large_string())
    text = column.cast(pa.large_string())
    return text.fill_null("") if text.null_count else text
