"""What the terminal, the exports and the report all say of a result."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jumar._text import number

if TYPE_CHECKING:
    from jumar._verdict.attribution.explanation import Explanation
    from jumar._verdict.result import Result

METRICS_HEADS = ("Also measured (means)", "Original", "Result", "Change, 95% interval")
_BAR = 16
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
    found = [[heads, *benchmarks], [METRICS_HEADS, *metrics_rows(result)], transfers(result)]
    found += [parts(result.explanation)] if result.explanation else []
    return [table for table in found if len(table) > 1]


def transfers(result: "Result") -> list[Sequence[str]]:
    rows = [
        [name, one.metric, *_measured(one.gain, one.interval), one.verdict or "no verdict"]
        for name, one in result.transfers.items()
    ]
    for row, one in zip(rows, result.transfers.values(), strict=True):  # their metrics may differ
        row.append(_bars([(one.gain, one.interval)])[0])
    return [("Setting", "Metric", "Gain", "Interval", "Verdict", "Against 0"), *rows]


def parts(explanation: "Explanation") -> list[Sequence[str]]:
    bars = _bars([(part.effect, part.interval) for part in explanation.parts])
    rows = [
        [
            f"{part.id}. {textwrap.shorten(part.idea, 60, placeholder=' ...')}",
            *_measured(part.effect, part.interval),
            bar,
            part.label,
            ("kept" if part.kept else "dropped")
            + f", needs {', '.join(map(str, part.needs))}" * bool(part.needs),
        ]
        for part, bar in zip(explanation.parts, bars, strict=True)
    ]
    return [("Part", "Effect", "Interval", "Against 0", "Kind", "Fate"), *rows]


def about_parts(explanation: "Explanation") -> str:
    shares = sorted(explanation.shares.items(), key=lambda item: -item[1])
    said = ", ".join(f"{share:.0%} from {label}" for label, share in shares)
    trimmed = explanation.trimmed
    verdict = (
        f"Trimmed: {trimmed.verdict}. {trimmed.message}" if trimmed and trimmed.verdict else ""
    )
    return " ".join(filter(None, [explanation.message, said and f"The gain is {said}.", verdict]))


def _measured(size: float | None, interval: tuple[float, float] | None) -> list[str]:
    return ["none" if size is None else f"{size:+.3g}" if size else "0", _span(interval)]


def _bars(found: Sequence[tuple[float | None, tuple[float, float] | None]]) -> list[str]:
    """Each estimate with its interval, in characters, on one scale that includes 0."""
    ends = [0.0, *(end for size, span in found for end in (size or 0.0, *(span or ())))]
    low, width = min(ends), max(ends) - min(ends) or 1.0

    def bar(size: float, span: tuple[float, float]) -> str:
        zero, at, first, last = (round((x - low) / width * (_BAR - 1)) for x in (0, size, *span))
        marks = dict.fromkeys(range(first, last + 1), "─") | {zero: "┼", at: "●"}
        return "".join(marks.get(place, "·") for place in range(_BAR))

    return ["" if size is None else bar(size, span or (size, size)) for size, span in found]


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
