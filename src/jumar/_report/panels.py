"""The charts of an evaluator, as `panels.js` takes them. Axis titles are never a user's text."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from jumar._proxy.assess.audit import NAMES, concentration
from jumar._proxy.assess.matching import Match
from jumar._proxy.evaluators.results import Item
from jumar._report.run_data import Json

_MOST_GROUPS = 20


def points(title: str, note: str, series: list[Json], x: str, y: str) -> Json:
    """A series has `name`, `x`, `y` and `labels`. The diagonal is drawn."""
    return {"kind": "points", "title": title, "note": note, "series": series, "x": x, "y": y}


def bars(title: str, note: str, rows: Sequence[str], series: list[Json], x: str) -> Json:
    """A series has `name`, and `values` for the rows. A `baseline` is grey."""
    return {"kind": "bars", "title": title, "note": note, "rows": rows, "series": series, "x": x}


def curves(title: str, note: str, series: list[Json], x: str, y: str) -> Json:
    """A series has `name`, `x` and `y`, and may have `ranges`, `labels` and `baseline`."""
    return {"kind": "curves", "title": title, "note": note, "series": series, "x": x, "y": y}


def against_references(matches: Sequence[Match], models: Sequence[str], note: str) -> list[Json]:
    domains = defaultdict(list)
    for found in matches:
        domains[found.target.domain].append(
            {
                "name": found.target.name,
                "x": found.reference.tolist(),
                "y": found.measured.tolist(),
                "labels": [models[row] for row in found.rows],
            }
        )
    return [
        points(f"Measured against reference: {domain}", note, series, "reference", "measured")
        for domain, series in domains.items()
    ]


def against_ceiling(figures: Mapping[str, Json], note: str) -> Json:
    """Each of `figures` is as `assess` gives them."""
    each = figures.values()
    inexact = any(len(set(one["pa_ceiling_bounds"] or ())) > 1 for one in each)
    ceiling = "upper bound on the ceiling" if inexact else "ceiling"
    series: list[Json] = [
        {"name": "PA", "values": [one["pa"] for one in each]},
        {"name": ceiling, "values": [one["pa_ceiling"] for one in each], "baseline": True},
    ]
    note += " A constant gets 50. The ceiling is the best that any evaluator could get."
    return bars("Agreement against its ceiling", note, list(figures), series, "% of pairs in order")


def weights(questions: Sequence[Item]) -> Iterator[Json]:
    domains: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for item in questions:
        if item.weight:
            domains[item.domain][item.group].append(item.weight)
    for domain, groups in domains.items():
        every = [weight for group in groups.values() for weight in group]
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
    series = [
        {
            "name": name,
            "x": [size["questions"] for size in curve],
            "y": [size[figure] and size[figure]["mean"] for size in curve],
            "ranges": [size[figure] and size[figure]["range"] for size in curve],
        }
        for figure, name in NAMES.items()
    ]
    note += "The mean and 95% range over subsets of these questions, on the same models."
    return curves("Size curve", note, series, "questions", "Score, or PA")
