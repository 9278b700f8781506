"""A grid's rows as CSV, which `bench score` and `bench reliability` can read back."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from jumar._bench.leaderboard import system_of
from jumar._bench.row import Row
from jumar._project.outputs import write_output
from jumar._text import escape_formula


def write_csv(rows: Sequence[Row], file: Path) -> None:
    records = []
    for row in rows:
        record = {"system": system_of(row), **asdict(row)}
        record |= {f"pressure.{axis}": level for axis, level in record.pop("pressure").items()}
        records.append({key: escape_formula(value) for key, value in record.items()})
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for record in records for key in record}))
    writer.writeheader()
    writer.writerows(records)
    write_output(file, text.getvalue().encode())
