"""Reading a trial's result from what its command printed."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from jumar._kernel.protocols import Outcome

MAX_FEEDBACK = 20_000
MAX_MAGNITUDE = 1e300
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_ERROR = re.compile(r"""["']error["']\s*:\s*(?:"([^"]+)"|'([^']+)'|(True|true))""")
_MISSING = object()


class _Unreadable(Exception):
    def __init__(self, reason: str, status: str = "bad_metric") -> None:
        super().__init__(reason)
        self.status = status


def read_outcome(lines: Sequence[str], metric: str, others: Sequence[str] = ()) -> Outcome:
    """The last line that gives a metric decides, even if what it gives is no number."""
    report: dict[str, Any] = {}
    try:
        value, report = _last(lines, metric)
        if value is _MISSING:
            raise _Unreadable(
                f"No line of standard output gives `{metric}`. Print `{metric}: 0.5`, "
                f'`{metric}=0.5` or {{"{metric}": 0.5}}.',
                "no_metric",
            )
        error = report.get("error")  # a number there is just another metric
        if metric != "error" and error and (error is True or not isinstance(error, int | float)):
            raise _Unreadable(f"The evaluator reports an error: {str(error)[:500]}", "invalid")
        found = {name: _last(lines, name)[0] for name in others}
        items = _items(report.get("items"))
        return Outcome(
            score=_finite(metric, value),
            metrics={name: _finite(name, v) for name, v in found.items() if v is not _MISSING},
            feedback=_feedback(report),
            items=items,
            groups=_groups(report.get("groups"), items),
        )
    except _Unreadable as problem:
        return Outcome(status=problem.status, reason=_text(problem), feedback=_feedback(report))


def _last(lines: Sequence[str], name: str) -> tuple[Any, dict[str, Any]]:
    """The value, and the JSON object that it came in, if any."""
    plain = re.compile(rf"(?<![\w./@-]){re.escape(name)}[\"']?[ \t]*[:=](?!=)[ \t]*(\S*)")
    for line in reversed(lines):
        text, report = _split_json(line)
        if name in report:
            return report[name], report
        if words := plain.findall(text):
            error = _ERROR.search(text)  # in a printed dict, which is not JSON
            return _word(words[-1]), {"error": error[1] or error[2] or error[3]} if error else {}
    return _MISSING, {}


def _split_json(line: str) -> tuple[str, dict[str, Any]]:
    """The object that ends the line, and what stands before it: a progress bar, or a log prefix."""
    text, brace, rest = line.partition("{")
    try:
        return text, json.loads(brace + rest, object_pairs_hook=_no_repeats)
    except (ValueError, RecursionError):
        return line, {}


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        raise _Unreadable("A JSON object in the output gives one key twice.")
    return merged


def _word(word: str) -> float | str:
    """A number, if the word is one. `0,85`, `1,200`, `3/4` and `12ms` are not guessed at."""
    number = _NUMBER.match(word)
    if number and re.fullmatch(r"%?(?:\.|[)\]}|;].*|,(?!\d).*|\x08+)?", word[number.end() :]):
        return float(number[0])
    return word


def _finite(name: str, value: Any) -> float:
    if _is_number(value) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, float) and math.isfinite(value):
        raise _Unreadable(f"`{name}` is {value:g}, and the limit is ±{MAX_MAGNITUDE:g}.")
    hint = ""
    if isinstance(value, str) and re.search(r"\d", value):
        hint = " Print a bare number, with a decimal point and no unit or separator."
    raise _Unreadable(f"`{name}` is {str(value)[:60]!r}, which is not a finite number.{hint}")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= MAX_MAGNITUDE


def _feedback(report: dict[str, Any]) -> str:
    feedback = report.get("feedback") or ""
    return _text(feedback if isinstance(feedback, str) else json.dumps(feedback))[:MAX_FEEDBACK]


def _text(value: object) -> str:
    """JSON may hold half of a surrogate pair, which no file or request can."""
    return str(value).encode(errors="replace").decode()


def _by_id(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, list | dict):
        raise _Unreadable(f'"{key}" must be a list, or an object keyed by id.')
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return {_text(name): entry for name, entry in entries}


def _items(value: Any) -> dict[str, float] | None:
    if value is None:
        return None
    items = _by_id("items", value)
    if bad := [name for name, score in items.items() if not _is_number(score)]:
        raise _Unreadable(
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
        raise _Unreadable('"groups" must name one group for each item, by position or by its id.')
    return {name: _text(group) for name, group in groups.items()}
