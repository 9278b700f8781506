"""The charts of an evaluator, as `panels.js` takes them. Axis titles are never a user's text."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from jumar._proxy.assess.agreement import is_inexact
from jumar._proxy.assess.audit import NAMES
from jumar._proxy.assess.matching import Match
from jumar._proxy.evaluators.results import Item, concentration
from jumar._report.run_data import Json
from jumar._tables.groups import grouped

_MOST_GROUPS = 20


def xy(name: str, x: Iterable[object], y: Iterable[object], **more: object) -> Json:
    """A series of `points`, which needs `labels`; or of `curves`, which may have `ranges` too."""
    return {"name": name, "x": list(x), "y": list(y), **more}


def points(title: str, note: str, series: list[Json], x: str, y: str) -> Json:
    """The diagonal is drawn."""
    return {**curves(title, note, series, x, y), "kind": "points"}


def bars(title: str, note: str, rows: Sequence[str], series: list[Json], x: str) -> Json:
    """A series has `name`, and `values` for the rows. A `baseline` is grey."""
    return {"kind": "bars", "title": title, "note": note, "rows": rows, "series": series, "x": x}


def curves(title: str, note: str, series: list[Json], x: str, y: str) -> Json:
    return {"kind": "curves", "title": title, "note": note, "series": series, "x": x, "y": y}


def against_references(matches: Sequence[Match], models: Sequence[str], note: str) -> list[Json]:
    def series(one: Match) -> Json:
        labels = [models[row] for row in one.rows]
        return xy(one.target.name, one.reference.tolist(), one.measured.tolist(), labels=labels)

    title = "Measured against reference"
    return [
        points(f"{title}: {domain}", note, list(map(series, own)), "reference", "measured")
        for domain, own in grouped(matches, lambda one: one.target.domain).items()
    ]


def against_ceiling(figures: Mapping[str, Json], note: str) -> Json:
    """Each of `figures` is as `assess` gives them."""
    each = figures.values()
    ceiling = "upper bound on the ceiling" if any(map(is_inexact, each)) else "ceiling"
    series: list[Json] = [
        {"name": "PA", "values": [one["pa"] for one in each]},
        {"name": ceiling, "values": [one["pa_ceiling"] for one in each], "baseline": True},
    ]
    note += " A constant gets 50. The ceiling is the best that any evaluator could get."
    return bars("Agreement against its ceiling", note, list(figures), series, "% of pairs in order")


def weights(questions: Sequence[Item]) -> Iterator[Json]:
    for domain, items in grouped((q for q in questions if q.weight), lambda q: q.domain).items():
        every = [item.weight for item in items]
        by_group = grouped(items, lambda item: item.group)
        groups = {name: [item.weight for item in own] for name, own in by_group.items()}
        total, (effective, top) = math.fsum(every), concentration(every)
        rows = sorted(groups, key=lambda name: -math.fsum(groups[name]))[:_MOST_GROUPS]
        note = (
            f"Questions: {len(every):,}, worth {effective:.1f} of equal weight. "
            f"The heaviest has {top:.1%} of the weight."
        )
        if len(rows) < len(groups):
            note += f" These are the {len(rows)} heaviest of {len(groups):,} groups."
        shares = [100 * math.fsum(groups[name]) / total for name in rows]
        sizes = [100 * len(groups[name]) / len(every) for name in rows]
        series: list[Json] = [
            {"name": "of the weight", "values": shares},
            {"name": "of the questions", "values": sizes, "baseline": True},
        ]
        yield bars(f"Weights: {domain}", note, rows, series, "each group's share, %")


def size_curve(curve: Sequence[Json], note: str = "") -> Json:
    """From the audit's."""
    x, series = [size["questions"] for size in curve], []
    for figure, name in NAMES.items():
        y, ranges = ([at[figure] and at[figure][key] for at in curve] for key in ("mean", "range"))
        series.append(xy(name, x, y, ranges=ranges))
    note += "The mean and 95% range over subsets of these questions, on the same models."
    return curves("Size curve", note, series, "questions", "Score, or PA")
