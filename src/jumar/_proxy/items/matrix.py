"""Past results: a score for each model on each item."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from jumar._arrays import Array
from jumar._tables.cells import key

BuiltOn = Mapping[str, Sequence[str]]
"""By a proxy's item, the metrics that its scores may be of."""


@dataclass(frozen=True)
class Matrix:
    models: tuple[str, ...]
    items: tuple[str, ...]
    scores: Array
    """A row for each model, on [0, 1]. NaN is missing, never zero."""
    costs: Array | None = None
    """What each item takes to run, in any one unit, if the source says."""
    notes: tuple[str, ...] = ()
    """What the reader should be told about how the source was read."""
    metrics: tuple[str, ...] = ()
    """For each item, the metric that scored it; empty where the source does not say."""

    @property
    def named_metrics(self) -> dict[str, str]:
        return {item: name for item, name in zip(self.items, self.metrics, strict=False) if name}


def is_among(name: str, others: Iterable[str]) -> bool:
    """A log's name is METRIC,FILTER. A name with no filter stands for any."""
    return any(all(map(str.__eq__, _parts(name), _parts(other))) for other in others)


def _parts(name: str) -> list[str]:
    return ["acc" if key(part) == "accuracy" else key(part) for part in name.split(",", 1)]
