"""Gives JSON records the shape of a CSV table. A nested object's keys become `outer.inner`."""

import gzip
import json
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from jumar._kernel.errors import InputError
from jumar._tables.csv import BLOCK_CELLS, Block, Stream

RECORDS = (".jsonl", ".ndjson", ".json")
_MOST_COLUMNS = 20_000
_PLAIN = json.JSONDecoder()


def stream_records(path: Path) -> Stream:
    """The file is read twice, as any record may bring a new key."""
    names: dict[str, None] = {}
    for _, record in _records(path):
        names |= dict.fromkeys(record)
        if len(names) > _MOST_COLUMNS:
            raise InputError(
                f"{path} has over {_MOST_COLUMNS:,} different keys, so it is no table."
            )
    if not names:
        raise InputError(f"{path} is empty.")
    return Stream(path, [*names], _blocks(path, [*names]))


def _blocks(path: Path, names: list[str]) -> Iterator[Block]:
    records = _records(path)
    while some := [*islice(records, BLOCK_CELLS // len(names) + 1)]:
        cells = [record.get(name, "") for _, record in some for name in names]
        yield Block([number for number, _ in some], cells)


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    as_written = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    return ((number, dict(_flat(record, ""))) for number, record in read_records(path, as_written))


def read_records(
    path: Path, decoder: json.JSONDecoder = _PLAIN
) -> Iterator[tuple[int, dict[str, Any]]]:
    """One for each line, or for each entry of a list that is the whole file."""
    opener, number = gzip.open if path.suffix.lower() == ".gz" else open, 1
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            listed = file.read(1000).lstrip().startswith("[")
            file.seek(0)
            for number, entry in enumerate(decoder.decode(file.read()) if listed else file, 1):
                if listed or entry.strip():
                    if not isinstance(record := entry if listed else decoder.decode(entry), dict):
                        raise InputError(f"{path}, row {number}: this is not a JSON object.")
                    yield number, record
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(
            f"{path}, row {number}: this is not JSON ({error}). Give one object on each line, or "
            "one list of objects."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            parts = value if isinstance(value, list) else [] if value is None else [value]
            text = ", ".join(map(str, parts))
            yield prefix + name, text if text.isascii() else text.encode(errors="replace").decode()
