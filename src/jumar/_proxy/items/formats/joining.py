"""Makes one matrix of those from several files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.matrix import Matrix, is_among

Part = tuple[Path, Matrix]


def join(parts: Sequence[Part]) -> Matrix:
    """Files may share models and items, but no score may be given twice."""
    if len(parts) == 1:
        return parts[0][1]
    rows = _numbered([model for _, part in parts for model in part.models])
    columns = _numbered([item for _, part in parts for item in part.items])
    spellings: dict[str, str] = {}
    scores = np.full((len(rows), len(columns)), np.nan)
    for path, part in parts:
        for model in part.models:
            if (other := spellings.setdefault(model.casefold(), model)) != model:
                raise InputError(
                    f"{path}: duplicate model: {model!r} is {other!r} in another file. Spell "
                    "them alike, or name them apart."
                )
        cells = np.ix_([rows[m] for m in part.models], [columns[i] for i in part.items])
        twice = ~np.isnan(scores[cells]) & ~np.isnan(part.scores)
        if twice.any():
            row, column = divmod(int(twice.argmax()), len(part.items))
            raise _duplicate(parts, path, part.models[row], part.items[column])
        scores[cells] = np.fmax(scores[cells], part.scores)
    notes = tuple(dict.fromkeys(note for _, part in parts for note in part.notes))
    costs = _costs(parts, columns)
    if costs is None and any(part.costs is not None for _, part in parts):
        notes += ("Costs were left out, as the files do not give one for every item.",)
    return Matrix(tuple(rows), tuple(columns), scores, costs, notes, _metrics(parts, columns))


def _numbered(names: Sequence[str]) -> dict[str, int]:
    return {name: at for at, name in enumerate(dict.fromkeys(names))}


def _duplicate(parts: Sequence[Part], path: Path, model: str, item: str) -> InputError:
    first = next(
        other
        for other, part in parts
        if model in part.models
        and item in part.items
        and not np.isnan(part.scores[part.models.index(model), part.items.index(item)])
    )
    return InputError(
        f"Duplicate model: {model!r} has a score for {item!r} in both {first} and {path}. "
        "Give only one of the files."
    )


def _metrics(parts: Sequence[Part], columns: dict[str, int]) -> tuple[str, ...]:
    found = dict.fromkeys(columns, "")
    for path, part in parts:
        for item, name in part.named_metrics.items():
            if (other := found[item]) not in ("", name) and not is_among(name, [other]):
                raise InputError(
                    f"The item {item!r} is scored by {name!r} in {path}, but by {other!r} in "
                    "another file. Give files that share a metric."
                )
            found[item] = max(other, name, key=len)  # the one with a filter
    return tuple(found.values())


def _costs(parts: Sequence[Part], columns: dict[str, int]) -> Array | None:
    """The mean over the files that give one, each counted once for every model in it."""
    totals, counts = np.zeros(len(columns)), np.zeros(len(columns))
    for _, part in parts:
        if part.costs is not None:
            at = [columns[item] for item in part.items]
            totals[at] += part.costs * len(part.models)
            counts[at] += len(part.models)
    return totals / counts if counts.all() else None
