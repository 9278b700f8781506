"""Values in brackets: JSON, and the way that Python prints dicts, lists and dataclasses."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from jumar._kernel.units import dimensions
from jumar._trials.metric.values import (
    NUMBER,
    Reading,
    Unreadable,
    bracketed_unit,
    flag_for,
    read_value,
)

_DEEPEST = 100
_STRING = r""""(?:[^"\\\n]++|\\.)*+"|(?<![^\Wb])'(?:[^'\\\n]++|\\.)*+'"""
_START = re.compile(
    r"""(?:[\[(](?:[^\])\n{]{0,40},)?\s*+){0,3}"""
    r"""\{(?=\s*+(?:["']|[\w.-]++ ?[:=]|\([^\n()]{0,80}\):)|\n[^\n{]{0,200}["']:)"""
    r"|\[\s*+\w++\((?=\s*+\w++=)|\((?<=\w\()(?=\s*+\w++=)"
)
_GOES_ON = (
    r"""(?<=[,\[(:]\n)[{\[(]|[\s"'\])},]|[-\d.eE+]++,?$|(?:true|false|null|NaN|-?Infinity),?$"""
    r"""|(?![{\[(]["'{])[^\n]{0,200}?(?:["']:|[,\[{]$|\s[\]}]$|  [-\d."][^\s]*+$)"""
)
"""How a line inside brackets starts. The last form allows for a log's prefix on every line."""
_NEXT_BRACKET = re.compile(
    rf"""(?:[^"'\\\n{{}}\[\]()]++|{_STRING}|\\.?|["']|\n(?={_GOES_ON}))*+(.?)""", re.MULTILINE
)
_INTERRUPTION = re.compile(r"""(?:\n[^\n]*+){1,20}?(?=\n *+(?:["'][^\n"']{0,80}["']:|[}\]],))""")
_TOKEN = re.compile(rf"""{_STRING}|[{{}}\[\](),:=]|(?:[^"'\\{{}}\[\](),:=]++|\\.?)++|.""")
_WORDS = {"True": True, "true": True, "False": False, "false": False, "None": None, "null": None}
_MEASURES = {
    "time": "time|latency|duration|elapsed|wall|delay",
    "size": "size|mem|ram|bytes|rss",
    "rate": "throughput|rate|speed|bandwidth",
}


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    whole: bool
    """False if it is never closed, or if other output came in the middle of it."""


def spans(text: str) -> Iterator[Span]:
    """Each outermost structure. One that is never closed ends at the first line of other output."""
    at = 0
    for opening in re.finditer(r"[{\[(]", text):
        if opening.start() < at or not (start := _START.match(text, opening.start())):
            continue
        at, depth = _scan(text, start.start(), 0)
        whole = not depth
        while 0 < depth <= _DEEPEST and (gap := _INTERRUPTION.match(text, at)):
            at, depth = _scan(text, gap.end(), depth)
        yield Span(start.start(), at, whole)


def _scan(text: str, at: int, depth: int) -> tuple[int, int]:
    """Where the structure stops, and how many brackets are open there."""
    for found in _NEXT_BRACKET.finditer(text, at):
        at = found.end()
        if not found[1] or not (depth := depth + (1 if found[1] in "{[(" else -1)):
            break
        if depth > _DEEPEST:
            return end if (end := text.find("\n", at)) >= 0 else len(text), depth
    return at, depth


def _without_prefixes(text: str) -> str:
    """A logger may put its prefix, such as `[rank0]: `, before every line."""
    last = text[text.rfind("\n") + 1 : -1] if "\n" in text else ""
    if not 0 < len(last) < 200 or not re.match(r"[\w\[(]", last):
        return text
    prefix = "\n" + re.sub(r"\d", r"\\d", re.escape(last))
    stripped, count = re.subn(prefix, "\n", text)
    return stripped if count == text.count("\n") > 1 else text


def parse(text: str) -> Any:
    text = _without_prefixes(text)
    with suppress(ValueError):
        return json.loads(text, object_pairs_hook=_no_repeats)
    frames = [_Frame(0)]
    for token in _TOKEN.finditer(text):
        frame, word = frames[-1], token[0]
        if word in ("{", "[", "("):
            frames.append(_Frame(token.end()))
        elif word in ("}", "]", ")") and len(frames) > 1:
            frames.pop().end_entry(text, token.start())
            frames[-1].inner = [frame.value()]
        elif word == ",":
            frame.end_entry(text, token.start())
        elif word in (":", "=") and frame.key is None and frame.strings:
            frame.key, frame.start, frame.inner = "".join(frame.strings), token.end(), []
            frame.strings = []
        elif word in (":", "=") and frame.key is None:
            frame.key, frame.start = text[frame.start : token.start()].strip(), token.end()
        elif len(word) > 1 and word[0] in "\"'":
            frame.strings.append(_unquoted(word))
    return frames[0].inner[0] if frames[0].inner else None


@dataclass
class _Frame:
    """One open bracket, and the entry that is being read in it."""

    start: int
    entries: list[tuple[str | None, Any]] = field(default_factory=list)
    key: str | None = None
    strings: list[str] = field(default_factory=list)
    inner: list[Any] = field(default_factory=list)

    def end_entry(self, text: str, end: int) -> None:
        word = text[self.start : min(end, self.start + 1000)].strip()
        value: Any = _WORDS.get(word, word)
        if self.strings:
            value = "".join(self.strings)
        elif re.fullmatch(NUMBER, word):
            value = float(word)
        elif self.inner:
            wrapped = read_value(word)
            value = self.inner[0]
            if wrapped.is_number:
                value = word if wrapped.unit else wrapped.value
        if word or self.key is not None:
            self.entries.append((self.key, value))
        self.start, self.key, self.strings, self.inner = end + 1, None, [], []

    def value(self) -> Any:
        if all(key is None for key, _ in self.entries):
            return [value for _, value in self.entries]
        return _no_repeats([(key or str(n), value) for n, (key, value) in enumerate(self.entries)])


def _unquoted(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{string[1:-1]}"'))
    return string[1:-1]


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        raise Unreadable("A JSON object in the output gives one key twice.")
    return merged


def read_structure(value: Any, name: str) -> Reading | None:
    """The value at the top; else in the only branch that has one, unless that is one of a list."""
    path: tuple[str, ...] = ()
    outer: dict[str, Any] = {}
    while isinstance(value, dict | list):
        if isinstance(value, dict) and (key := _key(value, name, nested=bool(path))) is not None:
            errors = {"error": outer["error"]} if outer.get("error") else {}
            return replace(_entry(value, key), report=outer | value | errors, path=path)
        branches = [(key, inner) for key, inner in _branches(value) if _holds(inner, name)]
        if not branches:
            return None
        one_of_many = isinstance(value, list) and (path or len([*_branches(value)]) > 1)
        if len(branches) > 1 or one_of_many:
            places = ", ".join(f"`{'.'.join([*path, key])[:60]}`" for key, _ in branches[:3])
            raise nested_only(name, places, next(_paths_to(value, path, name), ""))
        if isinstance(value, dict):
            outer |= {k: value[k] for k in ("error", "feedback", "unit") if value.get(k)}
            path += (branches[0][0],)
        value = branches[0][1]
    return None


def read_path(value: Any, name: str) -> Reading | None:
    """By a path such as `results.0.mean`. -1 is a list's last entry, and a key may have dots."""
    for key, inner in _entries(value):
        last = str(int(key) - len(value)) if isinstance(value, list) else ""
        for step in filter(None, (key, last)):
            if name == step:
                report = value if isinstance(value, dict) else {key: inner}
                return replace(_entry(report, key), report=report)
            if name.startswith(f"{step}.") and (found := read_path(inner, name[len(step) + 1 :])):
                outer = value if isinstance(value, dict) and value.get("error") else {}
                return replace(
                    found, report=found.report | {k: outer[k] for k in {"error"} & {*outer}}
                )
    return None


def paths(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """To each number. Of a long list, only the last entry is looked at."""
    long = isinstance(value, list) and len(value) > 3
    for key, inner in [("-1", value[-1])] if long else _entries(value):
        if Reading(inner).is_number and isinstance(value, dict):
            yield ".".join([*path, key])
        yield from paths(inner, (*path, key))


def _paths_to(value: Any, path: tuple[str, ...], name: str) -> Iterator[str]:
    return (found for found in paths(value, path) if found.endswith(f".{name}"))


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((str(key), inner) for key, inner in entries)


def nested_only(name: str, places: str, path: str = "") -> Unreadable:
    instead = f", or name one by its path, as in {flag_for(path[:200])}" * bool(path)
    return Unreadable(
        f"`{name}` is given only inside {places}, so it is not clear which value is the result. "
        f"Print the overall `{name}` at the top level{instead}.",
        "no_metric",
    )


def _branches(value: dict[str, Any] | list[Any]) -> Iterator[tuple[str, Any]]:
    return ((k, v) for k, v in _entries(value) if isinstance(v, dict | list) and k != "feedback")


def _holds(value: dict[str, Any] | list[Any], name: str) -> bool:
    here = isinstance(value, dict) and _key(value, name, nested=True) is not None
    return here or any(_holds(inner, name) for _, inner in _branches(value))


def _key(report: dict[str, Any], name: str, *, nested: bool) -> str | None:
    """`name`, or `name (ms)`. A nested word, as in `"config": {"loss": "mse"}`, is a setting."""
    if name in report:
        value = report[name]
        word = isinstance(value, str) and not re.search(r"(?i)^\W*(?:\d|nan$|inf)", value)
        return None if nested and word else name
    starts = (f"{name} (", f"{name} [", f"{name}(", f"{name}[")
    keys = [key for key in report if key.startswith(starts) and bracketed_unit(key[len(name) :])]
    return keys[-1] if keys else None


def _entry(report: dict[str, Any], key: str) -> Reading:
    value = report[key]
    if isinstance(value, dict) and "value" in value and {"unit", "units"} & value.keys():
        report, key, value = {k: value.get(k) for k in ("unit", "units")}, "value", value["value"]
    reading = read_value(value) if isinstance(value, str) else Reading(value)
    return replace(reading, unit=reading.unit or bracketed_unit(key) or sibling_unit(report, key))


def sibling_unit(report: dict[str, Any], name: str) -> str:
    """What a `unit` key says of `name`. Among several numbers, it goes to those it suits."""
    units = report.get("units")
    own = report.get(f"{name}_unit") or (units.get(name) if isinstance(units, dict) else None)
    shared = [report.get(key) for key in ("unit", "units", "time_unit")]
    unit = next((u.strip()[:40] for u in (own, *shared) if u and isinstance(u, str)), "")
    if not unit or own:
        return unit
    numbers = [key for key, value in report.items() if key != name and Reading(value).is_number]
    kind = "rate" if "/" in unit else next(iter(dimensions(unit)), "")
    suits = re.compile(_MEASURES.get(kind, r"(?!)"), re.IGNORECASE).search
    if not numbers or suits(name):
        return unit
    # Its owner is not known, so it is recorded in a form that converts to nothing else.
    return "" if any(map(suits, numbers)) else f"unit={unit}"
