"""Reads past results, in whatever form they come."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import columns
from jumar._proxy.items.formats.cells import CostReader
from jumar._proxy.items.formats.finding import has_logs, read_logs
from jumar._proxy.items.formats.joining import join
from jumar._proxy.items.formats.logs import matrices, named_as
from jumar._proxy.items.formats.metrics import BuiltOn
from jumar._proxy.items.formats.tables import read_results
from jumar._proxy.items.matrix import Matrix
from jumar._tables.cells import trim
from jumar._tables.read import open_table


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
    tables = [(path, read_results(path, metric, built_on)) for path in paths if not has_logs(path)]
    logs = list(matrices(read_logs(list(filter(has_logs, paths)), notes), metric, built_on))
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
