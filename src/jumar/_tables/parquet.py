"""Gives a Parquet file the shape of a CSV table, so that both are read by the same rules."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from arro3.core import Array as ArrowArray
from arro3.core import DataType, RecordBatch
from arro3.io import read_parquet

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables.cells import trim
from jumar._tables.csv import BLOCK_CELLS, Block, Stream

_MAGIC = b"PAR1"
_BATCH_CELLS = 4_000_000
_NUMERIC = (DataType.is_floating, DataType.is_integer, DataType.is_boolean, DataType.is_null)


@dataclass(frozen=True, kw_only=True)
class _Parquet(Stream):
    types: list[DataType]

    def typed(self, numbers: Sequence[int]) -> tuple[Array, Iterator[Block]] | None:
        if not all(any(test(self.types[at]) for test in _NUMERIC) for at in numbers):
            return None
        others = sorted(set(range(len(self.types))) - set(numbers))
        values, rest = [np.empty((len(numbers), 0))], []
        for batch in _batches(self.path, len(self.types)):
            columns = batch.columns
            values.append(np.array([_numbers(columns[at]) for at in numbers]))
            rest.append([columns[at] for at in others])
        return np.hstack(values).T, _blocks(rest)


@contextmanager
def stream_parquet(path: Path) -> Iterator[Stream]:
    with _reading(path):
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - len(_MAGIC), 0))
            if file.read() != _MAGIC:
                raise ValueError("it is cut short, or is another kind of file.")
        schema = read_parquet(path).schema
    blocks = _blocks(batch.columns for batch in _batches(path, len(schema)))
    yield _Parquet(path, list(map(trim, schema.names)), blocks, types=schema.types)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # a panic of the reader's is no `Exception`
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as Parquet: {cause}") from None


def _batches(path: Path, width: int) -> Iterator[RecordBatch]:
    with _reading(path):
        yield from read_parquet(path, batch_size=max(_BATCH_CELLS // max(width, 1), 256))


def _blocks(batches: Iterable[list[ArrowArray]]) -> Iterator[Block]:
    first = 1
    for columns in batches:
        height, step = len(columns[0]), max(BLOCK_CELLS // len(columns), 16)
        for start in range(0, height, step):
            size = min(step, height - start)
            texts = [_text(column.slice(start, size)) for column in columns]
            yield Block(range(first, first + size), [*chain(*zip(*texts, strict=True))])
            first += size


def _numbers(column: ArrowArray) -> Array:
    floats = column.cast(DataType.float64())
    return np.asarray(floats.to_pylist() if floats.null_count else floats.to_numpy(), float)


def _text(column: ArrowArray) -> list[str]:
    if DataType.is_nested(column.type):
        return ["a value of type list or struct"] * len(column)
    if DataType.is_binary(column.type) or DataType.is_large_binary(column.type):
        return ["a value of type binary"] * len(column)
    cells = [cell or "" for cell in column.cast(DataType.large_string()).to_pylist()]
    return [c.removesuffix(".0") for c in cells] if DataType.is_floating(column.type) else cells
