"""Gives a sheet of a workbook the shape of a CSV table, so that both are read by the same rules."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from jumar._kernel.errors import InputError
from jumar._tables.cells import clean, key
from jumar._tables.csv import TITLE_ROWS, CsvFile, Stream

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def stream_workbook(path: Path, likely: Sequence[str], name: str | None) -> Stream:
    """`likely` are names of columns. With no `name`, the one sheet that has the first is taken."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            if name is not None and name not in book.sheet_names:
                raise InputError(
                    f"{path} has no sheet {name!r}, only: {', '.join(book.sheet_names)}."
                )
            sheets = [book.get_sheet_by_name(one) for one in ([name] if name else book.sheet_names)]
    except (OSError, CalamineError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None
    sheet, *others = [one for one in sheets if _has(one, likely[0])] or sheets[:1]
    if others:
        names = ", ".join(one.name for one in (sheet, *others))
        raise InputError(f"Several sheets of {path} have {likely[0]}: {names}. Give --sheet NAME.")
    text = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False)
    csv.writer(text).writerows(
        map(_text, row[sheet.start[1] if sheet.start else 0 :]) for row in rows
    )
    text.seek(0)
    return replace(CsvFile(path, text, {*map(key, likely)}, "").stream(), delimiter=None)


def _has(sheet: CalamineSheet, column: str) -> bool:
    top = (cell for row in sheet.to_python(nrows=TITLE_ROWS) for cell in row)
    return key(clean(column)) in {key(clean(_text(cell))) for cell in top}


def _text(cell: object) -> str:
    """A workbook has no whole numbers of their own."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
