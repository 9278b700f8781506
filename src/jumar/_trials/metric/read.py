"""Reading a trial's result from what its command printed."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from jumar._arrays import Array
from jumar._kernel.items import UNKNOWN_METRIC, block_means, blocks_of, fingerprint, in_order
from jumar._kernel.protocols import Outcome
from jumar._trials.metric.benchmarks import seconds_by_name
from jumar._trials.metric.sources import Files, Streams
from jumar._trials.metric.values import Unreadable, excerpt

MAX_MAGNITUDE = 1e300
MOST_ITEMS, _BLOCKS = 20_000, 2000


def read_outcome(
    lines: Sequence[str],
    metric: str,
    others: Sequence[str] = (),
    *,
    errors: Sequence[str] = (),
    pattern: str | None = None,
    files: Callable[[], Mapping[str, str]] | None = None,
) -> Outcome:
    """The last place that gives a metric decides, even if what it gives is no number.

    `errors` are the lines of standard error. With `files`, the metric must be in one of those.
    """
    report: dict[str, Any] = {}
    try:
        streams = Streams(lines, errors)
        source = Files(files()) if files else streams
        if not (score := source.find(metric, pattern)):
            raise Unreadable(source.missing(metric, pattern), "no_metric")
        report = score.report
        error = report.get("error")  # a number there is just another metric
        if metric != "error" and error and (error is True or not isinstance(error, int | float)):
            raise Unreadable(
                f"The evaluator reports an error: {excerpt(str(error), 500)}", "invalid"
            )
        found = {n: one for n in others if (one := source.find(n) or (files and streams.find(n)))}
        value = _finite(metric, score.value)
        return Outcome(
            score=value,
            metrics={name: _finite(name, reading.value) for name, reading in found.items()},
            units={name: _text(r.unit) for name, r in {**found, metric: score}.items() if r.unit},
            benchmarks=seconds_by_name(source.benchmarks or streams.benchmarks),
            line=_text(score.line),
            place=_text(score.place),
            feedback=_feedback(report),
            **_examples(report),
            **_rescored(report, metric, value),
        )
    except Unreadable as problem:
        return Outcome(status=problem.status, reason=_text(problem), feedback=_feedback(report))
    except RecursionError:
        return Outcome(status="bad_metric", reason="A value in the output is nested too deeply.")


def _finite(name: str, value: Any) -> float:
    if _is_number(value) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, float) and math.isfinite(value):
        raise Unreadable(f"`{name}` is {value:g}, and the limit is ±{MAX_MAGNITUDE:g}.")
    hint = ""
    if isinstance(value, str) and re.search(r"\d", value):
        hint = " Print one number, with a decimal point and no separator."
    raise Unreadable(f"`{name}` is {excerpt(str(value))!r}, which is not a finite number.{hint}")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= MAX_MAGNITUDE


def _feedback(report: dict[str, Any]) -> str:
    feedback = report.get("feedback") or ""
    return _text(feedback if isinstance(feedback, str) else json.dumps(feedback))


def _text(value: object) -> str:
    """JSON may hold half of a surrogate pair, which no file or request can."""
    return str(value).encode(errors="replace").decode()


def _rescored(report: dict[str, Any], metric: str, score: float) -> dict[str, Any]:
    if "truth" not in report or "predictions" not in report:
        return {}
    from jumar._trials.metric.predictions import rescore

    found = rescore(metric, score, report["predictions"], report["truth"], report.get("groups"))
    return {"rescored": found[0], "rows": found[1]} if found else {"rows": UNKNOWN_METRIC}


def _examples(report: dict[str, Any]) -> dict[str, Any]:
    """Very many are kept as the means of blocks, so that a verdict's memory stays small."""
    given, groups = report.get("items"), report.get("groups")
    if isinstance(given, list) and len(given) > MOST_ITEMS and not groups:
        with suppress(ValueError, TypeError, OverflowError):  # the slow way names a bad one
            values = np.array(given)
            if (
                values.ndim == 1
                and values.dtype.kind in "biuf"
                and _is_number(float(abs(values * 1.0).max()))
            ):
                return _in_blocks(values.astype(float), None, str(len(given)))
    items = _items(given)
    groups = _groups(groups, items)
    if not items or len(items) <= MOST_ITEMS:
        return {"items": items, "groups": groups, "inputs": _inputs(report.get("inputs"), items)}
    ids = in_order(list(items))
    names = groups and [groups[key] for key in ids]
    return _in_blocks(
        np.array([items[key] for key in ids]), names or None, fingerprint(ids, names or [])
    )


def _inputs(value: Any, items: dict[str, float] | None) -> dict[str, str]:
    if not items or not isinstance(value, list | dict):
        return {}
    given = dict(zip(items, value, strict=False)) if isinstance(value, list) else value
    ends = (sorted(items, key=lambda name: way * items[name])[:5] for way in (1, -1))
    return {name: _text(given[name])[:2000] for end in ends for name in end if name in given}


def _in_blocks(values: Array, groups: list[str] | None, name: str) -> dict[str, Any]:
    means, sizes = block_means(
        values, np.ones(len(values)), blocks_of(len(values), groups, _BLOCKS)
    )
    items = {f"block {at} of {name}": mean for at, mean in enumerate(means.tolist())}
    return {"items": items, "sizes": sizes.astype(int).tolist()}


def _by_id(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, list | dict):
        raise Unreadable(f'"{key}" must be a list, or an object keyed by id.')
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return {_text(name): entry for name, entry in entries}


def _items(value: Any) -> dict[str, float] | None:
    if value is None:
        return None
    items = _by_id("items", value)
    if bad := [name for name, score in items.items() if not _is_number(score)]:
        raise Unreadable(
            f"{len(bad)} of {len(items)} items have no finite score, such as item {bad[0][:60]}. "
            "Give a failed item the worst score; leaving it out would flatter the rest."
        )
    return {name: float(score) for name, score in items.items()} or None


def _groups(value: Any, items: dict[str, float] | None) -> dict[str, str] | None:
    if value is None or items is None:
        return None
    groups = _by_id("groups", value)
    if isinstance(value, list) and len(value) == len(items):
        groups = dict(zip(items, value, strict=True))
    if groups.keys() != items.keys() or any(isinstance(g, list | dict) for g in groups.values()):
        raise Unreadable('"groups" must name one group for each item, by position or by its id.')
    return {name: _text(group) for name, group in groups.items()}
