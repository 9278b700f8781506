"""Past results: a score for each model on each item."""

from dataclasses import dataclass

from jumar._arrays import Array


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
