"""A grid's rows as CSV, which `bench score` and `bench reliability` can read back."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from jumar._bench.leaderboard import system_of
from jumar._bench.row import Row
from jumar._project.outputs import write_output
from jumar._tables.csv import for_spreadsheet


def write_csv(rows: Sequence[Row], file: Path) -> None:
    records = []
    for row in rows:
        record = {"system": system_of(row), **asdict(row)}
        record |= {f"pressure.{axis}": level for axis, level in record.pop("pressure").items()}
        records.append(record)
    header = list({key: None for record in records for key in record})
    table = for_spreadsheet([header, *(map(record.get, header) for record in records)])
    write_output(file, table.encode())
