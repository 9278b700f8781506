"""Reading a trial's result from what its command printed."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from jumar._kernel.protocols import Outcome
from jumar._trials.metric.output import Output
from jumar._trials.metric.values import Unreadable, excerpt

MAX_MAGNITUDE = 1e300
NOT_PRINTED = "No line of standard output gives"


def read_outcome(lines: Sequence[str], metric: str, others: Sequence[str] = ()) -> Outcome:
    """The last place that gives a metric decides, even if what it gives is no number."""
    report: dict[str, Any] = {}
    try:
        output = Output("\n".join(lines))
        if not (score := output.find(metric)):
            raise Unreadable(
                f"{NOT_PRINTED} `{metric}`. Print `{metric}: 0.5`, "
                f'`{metric}=0.5` or {{"{metric}": 0.5}}.',
                "no_metric",
            )
        report = score.report
        error = report.get("error")  # a number there is just another metric
        if metric != "error" and error and (error is True or not isinstance(error, int | float)):
            raise Unreadable(
                f"The evaluator reports an error: {excerpt(str(error), 500)}", "invalid"
            )
        found = {name: reading for name in others if (reading := output.find(name))}
        items = _items(report.get("items"))
        return Outcome(
            score=_finite(metric, score.value),
            metrics={name: _finite(name, reading.value) for name, reading in found.items()},
            units={name: _text(r.unit) for name, r in {**found, metric: score}.items() if r.unit},
            feedback=_feedback(report),
            items=items,
            groups=_groups(report.get("groups"), items),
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
