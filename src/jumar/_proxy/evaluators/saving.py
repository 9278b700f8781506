"""The output folder of `jumar proxy run`, which may also hold files of the user's."""

import csv
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.outputs import check_output, write_output
from jumar._proxy.evaluators.results import COVERAGE, FILE_NAME, EvaluatorResults
from jumar._runs.folder import RunFolder
from jumar._tables.csv import for_spreadsheet
from jumar._text import escape_formula

TABLE = "measured.csv"


def check_folder(folder: Path) -> None:
    """Before any call is paid for."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give -o a folder.")
    ledger = RunFolder(folder).ledger
    check_output(folder / "lock")
    if ledger.exists() and not _is_ledger(ledger):
        raise InputError(f"{ledger} is not a file that Jumar wrote. Give -o another folder.")
    for file in {folder / FILE_NAME, folder / TABLE} - _earlier(folder):
        check_output(file)


def save(results: EvaluatorResults, folder: Path) -> None:
    """With the table that `assess` reads. A blank cell is missing."""
    for file in _earlier(folder):
        file.unlink()
    write_output(folder / FILE_NAME, results.model_dump_json().encode())
    coverage = results.coverage()
    rows = [[m, *scores.values(), coverage[m]] for m, scores in results.scores().items()]
    header = ["model", *results.domains, COVERAGE]
    write_output(folder / TABLE, for_spreadsheet([header, *rows]).encode())


def _earlier(folder: Path) -> set[Path]:
    """Files that are Jumar's by their content, so that a copied folder resumes on any machine."""
    try:
        results = EvaluatorResults.read(folder / FILE_NAME)
    except InputError:
        return set()
    with suppress(OSError, ValueError, csv.Error):
        header, *rows = csv.reader((folder / TABLE).read_text("utf-8").splitlines())
        names = [name for name in header[1:] if name != COVERAGE] + [m for m, *_ in rows]
        if names == list(map(escape_formula, [*results.domains, *results.models])):
            return {folder / FILE_NAME, folder / TABLE}
    return {folder / FILE_NAME}


def _is_ledger(file: Path) -> bool:
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as db:
        return bool(db.execute("SELECT 1 FROM records WHERE kind = 'Started'").fetchone())
    return False
