"""Opening a table as a stream of blocks, by the ending of its name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jumar._tables.csv import Stream, open_csv
from jumar._tables.records import RECORDS, stream_records


@contextmanager
def open_table(path: Path, likely: Iterable[str]) -> Iterator[Stream]:
    if path.suffix.lower() in (".parquet", ".pq"):
        from jumar._tables.parquet import stream_parquet

        with stream_parquet(path) as stream:
            yield stream
    elif Path(path.name.lower().removesuffix(".gz")).suffix in RECORDS:
        yield stream_records(path)
    else:
        with open_csv(path, likely) as file:
            yield file.stream()
