"""Whether two files' scores are of one metric."""

from collections.abc import Iterable, Mapping, Sequence

from jumar._proxy.items.formats import columns
from jumar._tables.cells import key
from jumar._tables.csv import Stream

BuiltOn = Mapping[str, Sequence[str]]
"""By a proxy's item, the metrics that its scores may be of."""

_UNNAMED = set(columns.SCORE) - {"accuracy", "acc", "reward"}


def of_column(stream: Stream, at: int) -> str:
    """`score` could hold any metric. So could `correct` and the like, unless there is a choice."""
    name, alone = stream.columns[at], len(columns.present(stream, columns.SCORE)) == 1
    return "" if name == "score" or (alone and name in _UNNAMED) else stream.header[at]


def is_among(name: str, others: Iterable[str]) -> bool:
    """A log's name is METRIC,FILTER. A name with no filter stands for any."""
    return any(all(map(str.__eq__, _parts(name), _parts(other))) for other in others)


def _parts(name: str) -> list[str]:
    return ["acc" if key(part) == "accuracy" else key(part) for part in name.split(",", 1)]
