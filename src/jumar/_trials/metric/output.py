"""Which of the places that mention a name gives its value."""

import functools
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any

from jumar._kernel.units import conversion
from jumar._trials.metric.indents import FINAL, outermost, unit_beside
from jumar._trials.metric.qualifiers import choose, qualifier
from jumar._trials.metric.structures import Span, parse, paths, read_path, read_structure, spans
from jumar._trials.metric.tables import heads_numbers, read_table, without_markup
from jumar._trials.metric.values import (
    LONGEST,
    NUMBER,
    Reading,
    Unreadable,
    as_unit,
    excerpt,
    read_value,
)

_LINKS = r"(?:is|was|of|at|to|now|reached|equals|about|approx|final|value)\b"
_CLOSE_BY = re.compile(
    rf"(?i)(?:[^\w\n(\[]|{_LINKS}|[(\[][^()\[\]]{{0,30}}[)\]]|[(\[]){{1,80}}?(?=\d|nan\b|inf\b)"
)
_FURTHER_ON = re.compile(r"(?: ++[\w'()-]++){1,6}?[ :=]++(?=-?\d++\.\d++(?!\.?\w*\.\w)|\d++ ?%)")
_FROM = re.compile(rf"^{NUMBER} ?\S{{0,9}} to ")
_ANOTHER = re.compile(rf"{NUMBER}[^±+\d]*+\d++\.\d")
_CELL = re.compile(r"(?:^|[|│])\s*$")
_LABEL = re.compile(r"([a-z_]\w*)(?:: *|=)\[?\w*$")
_BARE = re.compile(rf"[ \t]++(?:({NUMBER})|(?i:[-+]?(?:nan|inf)\b)|(?=tensor\(|np\.\w+\())")
_ENDS = re.compile(r"\s*+(?:$|[,;|│)\]]|\.(?!\d))")
_MORE = re.compile(r"%?[ ,;]*+(?:to |vs\.? )?[-+]?\.?\d")
_MOST_MENTIONS = 20_000


class Output:
    def __init__(self, text: str) -> None:
        self.text, self._lines = text, text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._spans = list(spans(text))
        self._span_starts = [span.start for span in self._spans]

    def find(self, name: str) -> Reading | None:
        """The name as it is written; else as a path; else in any spelling, or with no colon."""
        later: list[Reading] = []
        found = self._last(name, later, loose=False) or self._by_path(name)
        if found or not later:
            return found
        if found := self._last(name, later := [], loose=True):
            return found
        raise Unreadable(
            f"`{name}` is printed in a form that Jumar does not read"
            f"{f': {excerpt(later[0].unread)!r}' if later else ''}. Print `{name}: VALUE`.",
            "no_metric",
            only_mentioned=True,
        )

    def paths(self) -> list[str]:
        """To the nested numbers of the last structures."""
        found: list[str] = []
        for value in islice(self._structures(""), 3):
            found[:0] = islice((path for path in paths(value) if "." in path), 40)
        return found

    def _structures(self, word: str) -> Iterator[object]:
        """Those that have the word, from the last to the first."""
        for span in reversed(self._spans):
            if span.whole and self.text.find(word, span.start, span.end) >= 0:
                with suppress(Unreadable, RecursionError):
                    yield parse(self.text[span.start : span.end])

    def _by_path(self, name: str) -> Reading | None:
        first = name.partition(".")[0]
        for value in self._structures(first.strip("-0123456789")) if first != name else ():
            if found := read_path(value, name):
                return replace(found, line=excerpt(f"{name}: {found.value} {found.unit}".strip()))
        return None

    def _last(self, name: str, later: list[Reading], *, loose: bool) -> Reading | None:
        """A later mention in a form that is not read is added to `later`, and must agree."""
        readings = self._readings(name, loose)
        for reading in readings:
            if reading.unread:
                later.append(reading)
                continue
            if reading.path and (earlier := next((r for r in readings if not r.unread), None)):
                _check_place(name, reading, earlier)
            if reading.is_number and (other := [r for r in later if not _agrees(r, reading)]):
                raise Unreadable(
                    f"`{name}` is mentioned again after its last value, in a form that Jumar does "
                    f"not read: {excerpt(other[0].unread)!r}. Print `{name}: VALUE` last."
                )
            return choose(name, reading, _readable(readings))
        return None

    def _readings(self, name: str, loose: bool) -> Iterator[Reading]:
        """From the last to the first."""
        mention = mention_of(name)
        end, seen = len(self.text), 0
        for start in reversed([found.start() for found in mention.finditer(self.text)]):
            if start >= end:
                continue
            if (seen := seen + 1) > _MOST_MENTIONS:
                raise Unreadable(
                    f"`{name}` is mentioned over {_MOST_MENTIONS:,} times after its last value, "
                    f"if it has one. Print `{name}: VALUE` last."
                )
            span, found = self._span_at(start), mention.match(self.text, start)
            assert found
            spelled = found[0] if loose else name
            given = _given(spelled)
            if span and span.whole:
                end, reading = span.start, self._in_structure(span, spelled, mention, given)
                if reading and not reading.line:
                    shown = f"{'.'.join([*reading.path, spelled])}: {reading.value} {reading.unit}"
                    reading = replace(reading, line=excerpt(shown.strip()))
            elif span and re.match(r"""[^{]*+\{\s*+["']""", self.text[span.start : start + 1]):
                raise Unreadable(
                    f"`{name}` is in a JSON object that is cut short or nested too deeply, "
                    "or that has other output inside it."
                )
            else:
                reading = self._in_text(found, spelled, given, loose)
            if reading:
                yield reading

    def _span_at(self, position: int) -> Span | None:
        index = bisect_right(self._span_starts, position) - 1
        return self._spans[index] if index >= 0 and position < self._spans[index].end else None

    def _around(self, position: int) -> tuple[int, str, str]:
        """The line's number, and its text just before and from `position`."""
        number = bisect_right(self._starts, position) - 1
        line, column = self._lines[number], position - self._starts[number]
        return number, line[max(column - LONGEST, 0) : column], line[column : column + 2 * LONGEST]

    def _in_structure(
        self, span: Span, name: str, mention: re.Pattern[str], given: re.Pattern[str]
    ) -> Reading | None:
        number, before, _ = self._around(span.start)
        pairs = given.finditer(self.text, span.start, span.end)
        if any(read_value(_after(p)).is_number for p in pairs):
            top = outermost(self._lines, number, name, given)
            if top != number and (pair := given.search(self._lines[top])):
                return self._in_pair(pair, top, name)
        value = parse(self.text[span.start : span.end])
        if not (reading := read_structure(value, name)):
            return _named_otherwise(value, mention)
        label = _LABEL.search(before[-80:])
        if label and not FINAL.fullmatch(label[1]):
            above = self._lines[max(number - 20, 0) : number] if label[0] == before.lstrip() else []
            if given.search(before) or any(map(given.match, above)):
                return replace(reading, path=(label[1], *reading.path))
        return reading

    def _in_text(
        self, found: re.Match[str], name: str, given: re.Pattern[str], loose: bool
    ) -> Reading | None:
        number, before, text = self._around(found.start())
        here: dict[str, Any] = {
            "line": _shown(before + text),
            "at": number,
            "qualifier": qualifier(before),
        }
        if (pair := given.match(text)) and (not pair[1] or as_unit(pair[1])):
            outside, bracket, inside = before.rpartition(" (")
            if bracket and ")" not in inside and given.search(outside):
                return None  # `loss: 0.4 (best loss: 0.3)`
            if (top := outermost(self._lines, number, name, given)) != number:
                return self._in_pair(given.search(self._lines[top]) or pair, top, name)
            return replace(self._in_pair(pair, top, name), **here)
        if found[0] == name and (cell := read_table(self._lines, number, name)):
            return replace(cell, line=f"{_shown(before + text)} (a table)")
        after = without_markup(text[len(found[0]) :])
        if found[0] == name and _CELL.search(before) and after.startswith((" ", "\t")):
            whole = re.split("[|│]", after)[0].strip()
            reading = read_value(whole)
            if reading.is_number and re.fullmatch(rf"{NUMBER} ?{re.escape(reading.unit)}", whole):
                return replace(reading, **here)
        if loose and (spaced := _after_a_space(after)):
            return replace(spaced, bare=True, **here)
        if link := _CLOSE_BY.match(after) or _FURTHER_ON.match(after):
            start = link.end() - (len(link[0]) - len(link[0].rstrip("-."))) * (link[0][-2:] != "..")
            rest = _FROM.sub("", after[start:]) if link[0].endswith("from ") else after[start:]
            reading = Reading(None) if _ANOTHER.match(rest) else read_value(rest)
            return replace(reading, unread=text.strip())
        if heads_numbers(before, text[len(found[0]) :], self._lines[number + 1 : number + 6]):
            return Reading(None, unread=text.strip())
        return None

    def _in_pair(self, pair: re.Match[str], line: int, name: str) -> Reading:
        # The value may stand in a cell of its own: `| loss: | 0.4 |`.
        reading = read_value(_after(pair).lstrip(" |│"))
        unit = reading.unit or pair[1] or unit_beside(self._lines, line, name)
        return replace(reading, unit=unit, line=_shown(self._lines[line]))


def _readable(readings: Iterator[Reading]) -> Iterator[Reading]:
    with suppress(Unreadable):
        yield from (reading for reading in readings if not reading.unread)


def _shown(line: str) -> str:
    return excerpt(" ".join(line[: 3 * LONGEST].replace("\b", "").split()), 300)


def _after_a_space(text: str) -> Reading | None:
    """The value in `val loss 3.29, ...`, but not in `loss 3 times` or `loss 0.3 0.4`."""
    if not (found := _BARE.match(text)):
        return None
    reading, rest = read_value(text), text[found.end() :]
    if not found[1]:
        return reading  # nan, inf, or a number in its wrapper
    counts = found[1].isdigit() and not as_unit(reading.unit) and not _ENDS.match(rest)
    return reading if reading.is_number and not counts and not _MORE.match(rest) else None


@functools.lru_cache(maxsize=256)
def _given(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"{re.escape(name)}(?<![\w./@-]{re.escape(name)})"
        r"""(?: ?[(\[](?:in )?([^()\[\]]{1,30})[)\]])?"""
        r"""(?:["']|\*\*)?[ \t]*+[:=](?!=)(?:\*\*)?"""
    )


def mention_of(name: str) -> re.Pattern[str]:
    """The name as a word of its own, in any case and with any of `_ /-` between its parts."""
    forms = sorted({name, json.dumps(name)[1:-1]})
    firsts = re.escape("".join(form[0] + form[0].swapcase() for form in forms))
    rests = "|".join(
        f"(?<={re.escape(form[0])})" + "[-_ /]".join(map(re.escape, re.split("[-_ /]", form[1:])))
        for form in forms
    )
    return re.compile(rf"[{firsts}](?<![\w./@-].)(?i:{rests})(?![\w@]|[./-]\w)")


def _after(pair: re.Match[str]) -> str:
    return pair.string[pair.end() : pair.end() + LONGEST]


def _named_otherwise(value: object, mention: re.Pattern[str]) -> Reading | None:
    """A number under `"Loss"`, or beside `"name": "loss"`."""
    if not isinstance(value, dict | list):
        return None
    entries = value if isinstance(value, dict) else dict(enumerate(value))
    for key, inner in entries.items():
        if mention.fullmatch(str(key)) and Reading(inner).is_number:
            return Reading(inner, unread=f'"{key}": {inner}')
        if isinstance(inner, str) and mention.fullmatch(inner):
            number = entries.get("value", entries.get(1))
            if Reading(number).is_number:
                return Reading(number, unread=f'"{inner}", {number}')
        if key != "feedback" and (found := _named_otherwise(inner, mention)):
            return found
    return None


def _check_place(name: str, nested: Reading, earlier: Reading) -> None:
    if earlier.path != nested.path and (earlier.value, earlier.unit) != (nested.value, nested.unit):
        raise Unreadable(
            f"`{name}` is given once, and then again inside `{'.'.join(nested.path)[:60]}`, so it "
            "is not clear which is the result. Print the result last, at the top level."
        )


def _agrees(later: Reading, reading: Reading) -> bool:
    """Whether `later` is the same value, perhaps rounded, or plainly about something else."""
    if not later.is_number or max(abs(later.value), abs(reading.value)) > 1e100:
        return False
    convert = conversion(reading.unit, later.unit)
    if not convert:
        aside = re.search(r"\b(?:in|took) \d", later.unread)  # `loss curve saved in 0.3 s`
        return bool(aside and as_unit(later.unit) and not reading.unit)
    digits = len(f"{later.value:.12f}".rstrip("0").partition(".")[2])
    value = convert(reading.value) if reading.value else 0.0
    return bool(abs(value - later.value) <= min(0.51 * 10.0**-digits, 0.05 * abs(value)))
