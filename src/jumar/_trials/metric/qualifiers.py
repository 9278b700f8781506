"""Words before a name, which can make it another number's: `train loss`, `fold 2 loss`."""

import re
from collections.abc import Iterable
from dataclasses import replace

from jumar._trials.metric.indents import PROGRESS
from jumar._trials.metric.values import Reading, Unreadable, ambiguous, as_unit

_HELD_OUT = {"val", "valid", "validation", "dev", "eval", "evaluation", "test", "testing", "best"}
_TRAINING = {"train", "training", "batch", "running"}
_ASIDE = {"baseline", "reference", "initial", "previous", "old", "target", "worst", "std"}
_KNOWN = _HELD_OUT | _TRAINING | _ASIDE
_OVERALL = re.compile(r"(?i)(?:\b(?:final|overall|total|mean|average|avg|the|a|and|with|set) )++$")
_WORD = re.compile(r"(?<![\w/.-])(?!INFO |DEBUG |WARNING )([A-Za-z]{2,}) $")
_PART = re.compile(
    r"(?i)(?<![\w-])(fold|class|split|repeat|client|subject|seed|run)[ _#=:]{0,3}\d+"
)


def qualifier(before: str) -> str:
    """From the text of a line before a name. Empty for the name as it stands."""
    rest = _OVERALL.sub("", before[-200:])
    word = found[1].lower() if (found := _WORD.search(rest)) and not as_unit(found[1]) else ""
    word = word if word in _KNOWN or rest == before[-200:] else ""
    part = _PART.search(rest) if rest == before[-200:] or "final" not in before.lower() else None
    return f"{part[0].lower()} {word}".strip() if part else word


def in_progress(reading: Reading) -> bool:
    return bool(PROGRESS.search(reading.line)) and "final" not in reading.line.lower()


def choose(name: str, last: Reading, earlier: Iterable[Reading]) -> Reading:
    """The reading that `name` means. `earlier` goes from the last to the first."""
    if not last.qualifier and not last.bare:
        return last
    readings = [last, *earlier]
    if _PART.match(last.qualifier):
        if whole := _instead_of_parts(name, readings):
            return whole
        readings = [replace(r, qualifier=_PART.sub("", r.qualifier).strip()) for r in readings]
    last = readings[0]
    others = [r for r in readings if r.qualifier != last.qualifier]
    beside = [r for r in others if r.at == last.at]
    if last.bare and others:
        raise _several(name, readings)
    if beside and (plain := next((r for r in beside if not r.qualifier), None)):
        return plain
    if beside:
        raise _several(name, [last, *beside])
    if last.qualifier not in _KNOWN:
        return last
    others = [r for r in others if r.qualifier in _KNOWN or not r.qualifier]
    if others and others[0] is readings[1] and others[0].value == last.value:
        return last if others[0].qualifier else others[0]  # `new best loss` only repeats it
    if last.qualifier in _HELD_OUT:
        others = [r for r in others if not _leads_up_to(r, last)]
    elif results := _results(others):
        return results
    if others:
        raise _several(name, [last, *others])
    return replace(last, place=f"`{last.qualifier} {name}`")


def _leads_up_to(earlier: Reading, last: Reading) -> bool:
    logged = in_progress(earlier) and not (earlier.qualifier and in_progress(last))
    return logged or earlier.qualifier in _TRAINING


def _results(readings: list[Reading]) -> Reading | None:
    """The one value that the plain name has outside the lines of progress, if there is one."""
    plain = [r for r in readings if not r.qualifier]
    results = [r for r in plain if not in_progress(r)]
    single = results and results[0] is plain[0] and all(r.value == plain[0].value for r in results)
    return plain[0] if single else None


def _instead_of_parts(name: str, readings: list[Reading]) -> Reading | None:
    """None if there is only one part, such as the trial's own seed, and so no choice to make."""
    parts = dict.fromkeys(found[0] for r in readings if (found := _PART.match(r.qualifier)))
    if len(parts) == 1 and readings[0].qualifier.startswith(("seed", "run")):
        return None
    if whole := _results(readings):
        return whole
    if len(parts) == 1:
        return None
    raise Unreadable(
        f"`{name}` is given for {', '.join([*parts][:3][::-1])}, so it is not clear which is the "
        f"result. Print the overall `{name}: VALUE` last.",
        "no_metric",
    )


def _several(name: str, readings: list[Reading]) -> Unreadable:
    return ambiguous(name, [f"{r.qualifier} {name}" for r in readings[::-1] if r.qualifier])
