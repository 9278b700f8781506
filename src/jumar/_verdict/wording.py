"""What the terminal, the exports and the report all say of a result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jumar._text import number

if TYPE_CHECKING:
    from jumar._verdict.result import Result

METRICS_HEADS = ("Also measured", "Original", "Result", "Change, 95% interval")
_HOW = {"average": "on average", "typical": "on a typical seed", "exact": "by an exact measure"}
_WHERE = {"new_data": "on new data", "this_data": "on this data only"}
_OTHERS = {
    "better_here": "The number is better, but that is unproven.",
    "not_shown": "No gain was shown.",
    "worse": "The submission is worse.",
}


def headline(result: "Result") -> str:
    """Of a run that has a verdict."""
    if result.passed is not None:
        return "The gate passes." if result.passed else "The gate fails."
    if result.verdict != "improved":
        return _OTHERS[result.verdict or "not_shown"]
    if result.audit:
        return "The number is better, but read the audit."
    if not (result.claim and result.holds_for):  # from a release that made no narrower claim
        return "The gain is real."
    return f"Better {_HOW[result.claim]}, {_WHERE[result.holds_for]}."


def tables(result: "Result") -> list[list[Sequence[str]]]:
    """Each with its heads as its first row. None is empty."""
    benchmarks = [
        [
            name,
            *map(_time, (one.original, one.result)),
            percent(one.percent),
            " to ".join(map(percent, one.interval)),
            one.status,
        ]
        for name, one in result.benchmarks.items()
    ]
    interval = f"{100 * result.confidence:.4g}% interval" if result.confidence else "Interval"
    heads = ("Benchmark", "Original", "Result", "Change", interval, "Status")
    both = (heads, benchmarks), (METRICS_HEADS, metrics_rows(result))
    return [[heads, *rows] for heads, rows in both if rows]


def percent(value: float) -> str:
    return f"{value:+.2g}%" if abs(value) < 1 or abs(value) >= 1e6 else f"{value:+,.1f}%"


def _time(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    unit, size = next((one for one in units if seconds >= one[1]), ("ns", 1e-9))
    return f"{number(seconds / size)} {unit}"


def metrics_rows(result: "Result") -> list[list[str]]:
    """A number that is zero on both sides is left out."""
    return [
        [name, number(one.original), number(one.result), _span(one.interval)]
        for name, one in result.metrics.items()
        if one.original or one.result
    ]


def _span(interval: tuple[float, float] | None) -> str:
    ends = dict.fromkeys(f"{end:+.3g}" if end else "0" for end in interval or ())
    return " to ".join(ends) or "none"
