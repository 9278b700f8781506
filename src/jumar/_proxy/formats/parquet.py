"""Gives a Parquet file as the text of its cells, so that it is read by the rules of a CSV table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from jumar._kernel.errors import InputError
from jumar._project.table import BLOCK_CELLS, Block, Stream, trim


@contextmanager
def stream_parquet(path: Path) -> Iterator[Stream]:
    try:
        with path.open("rb") as source:
            file = ParquetFile(source)
            yield Stream(path, list(map(trim, file.schema_arrow.names)), _blocks(file))
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as Parquet: {cause}") from None


def _blocks(file: ParquetFile) -> Iterator[Block]:
    first = 1
    for batch in file.iter_batches(use_threads=False):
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
