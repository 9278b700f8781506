"""Reads past results, giving each file to the reader of its form."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import columns
from jumar._proxy.items.formats.cells import CostReader
from jumar._proxy.items.formats.checks import RATINGS
from jumar._proxy.items.formats.inspect_ai import NotALog, read_inspect
from jumar._proxy.items.formats.joining import join
from jumar._proxy.items.formats.lm_eval import read_lm_eval
from jumar._proxy.items.formats.logs import Log, Unfinished, matrices, named_as
from jumar._proxy.items.formats.long import read_long
from jumar._proxy.items.formats.wide import TRANSPOSED, read_wide
from jumar._proxy.items.matrix import BuiltOn, Matrix, is_among
from jumar._tables.cells import trim
from jumar._tables.csv import Block, Stream
from jumar._tables.read import open_table
from jumar._tables.records import read_records

_SUFFIXES = (".jsonl", ".json", ".eval")
_IN_FOLDERS = re.compile(r"samples_.+\.jsonl|.+\.eval|(?!results_).+\.json")
_NARROW = 8
"""A table with more columns, one of which is called `task`, may have an item of that name."""


def read_matrix(
    paths: Sequence[Path],
    *,
    metric: str | None = None,
    known: Sequence[str] = (),
    built_on: BuiltOn | None = None,
) -> Matrix:
    """A log's items are named TASK:ID, or ID if that is how the `known` items name them.

    With no `metric`, a file that has several is read by the one that a proxy was `built_on`.
    """
    if not paths:
        raise InputError("There is nothing to read. Give a table or some logs.")
    notes: list[str] = []
    built_on = built_on or {}
    logged = [path for path in paths if _has_logs(path)]
    files = [path for path in paths if path not in logged]
    tables = [(path, _table(path, _model_of(path, files), metric, built_on)) for path in files]
    found = chain.from_iterable(
        _folder(path, notes) if path.is_dir() else [_log(path)] for path in logged
    )
    logs = list(matrices(found, metric, built_on))
    matrix = join([*tables, *named_as(logs, known)])
    return replace(matrix, notes=(*matrix.notes, *notes))


def read_costs(path: Path, items: Sequence[str]) -> Array:
    """One for each of the items, from a table of item and cost. Other items are passed over."""
    costs: dict[str, float] = {}
    with open_table(path, columns.KNOWN) as stream:
        item_at, cost_at = columns.find(stream, columns.ITEM), columns.find(stream, columns.COST)
        if item_at is None or cost_at is None:
            raise InputError(
                f"{path} needs the columns item and cost. The header has "
                f"{columns.listed(stream.header)}."
            )
        reader = CostReader(stream.delimiter)
        for block in stream.blocks:
            places = [f"{path}, row {row}" for row in block.rows]
            values = reader.read(block.column(cost_at), places.__getitem__)
            for place, cell, cost in zip(places, block.column(item_at), values, strict=True):
                if trim(cell) in costs:
                    raise InputError(f"{place}: duplicate item {trim(cell)!r}. Give it one cost.")
                costs[trim(cell)] = cost
        reader.finish()
    if unknown := [item for item in items if np.isnan(costs.get(item, np.nan))]:
        raise InputError(f"{path} has no cost for {columns.listed(unknown)}. Give every item one.")
    return np.array([costs[item] for item in items], float)


def _table(path: Path, model: str, metric: str | None, built_on: BuiltOn) -> Matrix:
    """A wide table is told from a long one by its header. `model` is for a file that names none."""
    known = {name for names in built_on.values() for name in names}
    with open_table(path, columns.KNOWN) as stream:
        found = f"The header has {columns.listed(stream.header)}."
        model_at = columns.find(stream, columns.MODEL)
        fitting = [name for name in stream.header if is_among(name, known)]
        scores = [metric] if metric else fitting or columns.SCORE
        scored = columns.present(stream, [*scores, *columns.SCORE])
        narrow = len(stream.header) <= _NARROW and model_at is not None
        if columns.present(stream, columns.ITEM) and (scored or narrow):
            item_at, score_at = columns.item_columns(stream), columns.find(stream, scores)
            if score_at is None:
                raise InputError(
                    f"{path} has a column of items, but no column {scores[0]!r}. {found} "
                    "Choose the column of scores with --metric."
                )
            if model_at is not None:
                return read_long(stream, model_at, item_at, score_at, rated=RATINGS in known)
            whole = _with_model(stream, model)
            matrix = read_long(whole, len(stream.header), item_at, score_at, rated=RATINGS in known)
            note = f"{path} has no column 'model', so its model is called {model!r}."
            return replace(matrix, notes=(*matrix.notes, note))
        if model_at is None and scored:
            raise InputError(f"{path} has no column 'model'. {found} Add one.")
        if model_at is None and not columns.is_index(stream.header[0]):
            raise InputError(
                f"{path} has no column 'model', and may be transposed. {found} {TRANSPOSED}"
            )
        matrix = read_wide(stream, model_at or 0, rated=RATINGS in known)
    unused = (f"{path} has one score for each item, so --metric was not used.",) * bool(metric)
    return replace(matrix, notes=matrix.notes + unused)


def _model_of(path: Path, files: Sequence[Path]) -> str:
    """Its own name; or its folder's, where several files have one name."""
    alike = sum(other.name == path.name for other in files) > 1
    return path.absolute().parent.name if alike else Path(path.name.removesuffix(".gz")).stem


def _with_model(stream: Stream, model: str) -> Stream:
    def widened(block: Block) -> Block:
        rows = zip(*map(block.column, range(len(stream.header))), repeat(model), strict=False)
        return Block(block.rows, [*chain.from_iterable(rows)])

    blocks = map(widened, stream.blocks)
    return Stream(stream.path, [*stream.header, "model"], blocks, stream.delimiter)


def _has_logs(path: Path) -> bool:
    """Other JSON is a table, with a record for each row."""
    if path.is_dir() or path.suffix.lower() == ".eval" or path.name.startswith("samples_"):
        return path.is_dir() or path.suffix.lower() in _SUFFIXES
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return False
    if path.suffix.lower() == ".json":
        with path.open("rb") as file:
            return not file.read(1000).lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"[")
    first = next((record for _, record in read_records(path)), {})
    return "doc_id" in first and bool(first.keys() & {"metrics", "resps", "filtered_resps"})


def _folder(folder: Path, notes: list[str]) -> Iterator[Log]:
    """A run that was tried again leaves its failed log beside the good one."""
    found, unfinished = False, []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if hidden or path.is_dir() or not _IN_FOLDERS.fullmatch(path.name):
            continue
        try:
            log = _log(path)
        except NotALog:
            continue
        except Unfinished as error:
            unfinished.append(str(error))
        else:
            found = True
            yield log
    if not found:
        raise InputError(
            unfinished[0]
            if unfinished
            else f"{folder} has no logs: no samples_*.jsonl of lm-eval --log_samples, and no "
            ".eval or .json of Inspect. Give a table by its own name."
        )
    notes += (f"Left out: {message}" for message in unfinished)


def _log(path: Path) -> Log:
    try:
        return read_lm_eval(path) if path.suffix.lower() == ".jsonl" else read_inspect(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
