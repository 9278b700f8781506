"""Which of the places that mention a name gives its value."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from jumar._kernel.units import conversion
from jumar._trials.metric.indents import FINAL, outermost, unit_beside
from jumar._trials.metric.structures import Span, parse, read_structure, spans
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
_MOST_MENTIONS = 20_000


class Output:
    def __init__(self, text: str) -> None:
        self._text, self._lines = text, text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._spans = list(spans(text))
        self._span_starts = [span.start for span in self._spans]

    def find(self, name: str) -> Reading | None:
        """The last value. A later mention in a form that is not read must agree with it."""
        later, readings = [], self._readings(name)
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
            return reading
        if later:
            raise Unreadable(
                f"`{name}` is printed in a form that Jumar does not read: "
                f"{excerpt(later[0].unread)!r}. Print `{name}: VALUE`.",
                "no_metric",
            )
        return None

    def _readings(self, name: str) -> Iterator[Reading]:
        """From the last to the first."""
        mention = _mention(name)
        given = re.compile(
            rf"{re.escape(name)}(?<![\w./@-]{re.escape(name)})"
            r"""(?: ?[(\[](?:in )?([^()\[\]]{1,30})[)\]])?"""
            r"""(?:["']|\*\*)?[ \t]*+[:=](?!=)(?:\*\*)?"""
        )
        end, seen = len(self._text), 0
        for start in reversed([found.start() for found in mention.finditer(self._text)]):
            if start >= end:
                continue
            if (seen := seen + 1) > _MOST_MENTIONS:
                raise Unreadable(
                    f"`{name}` is mentioned over {_MOST_MENTIONS:,} times after its last value, "
                    f"if it has one. Print `{name}: VALUE` last."
                )
            span = self._span_at(start)
            if span and span.whole:
                end, reading = span.start, self._in_structure(span, name, mention, given)
            elif span and re.match(r"""[^{]*+\{\s*+["']""", self._text[span.start : start + 1]):
                raise Unreadable(
                    f"`{name}` is in a JSON object that is cut short or nested too deeply, "
                    "or that has other output inside it."
                )
            else:
                found = mention.match(self._text, start)
                assert found
                reading = self._in_text(found, name, given)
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
        pairs = given.finditer(self._text, span.start, span.end)
        if any(read_value(_after(p)).is_number for p in pairs):
            top = outermost(self._lines, number, name, given)
            if top != number and (pair := given.search(self._lines[top])):
                return self._in_pair(pair, top, name)
        value = parse(self._text[span.start : span.end])
        if not (reading := read_structure(value, name)):
            return _named_otherwise(value, mention)
        label = _LABEL.search(before[-80:])
        if label and not FINAL.fullmatch(label[1]):
            above = self._lines[max(number - 20, 0) : number] if label[0] == before.lstrip() else []
            if given.search(before) or any(map(given.match, above)):
                return replace(reading, path=(label[1], *reading.path))
        return reading

    def _in_text(self, found: re.Match[str], name: str, given: re.Pattern[str]) -> Reading | None:
        number, before, text = self._around(found.start())
        if (pair := given.match(text)) and (not pair[1] or as_unit(pair[1])):
            outside, bracket, inside = before.rpartition(" (")
            if bracket and ")" not in inside and given.search(outside):
                return None  # `loss: 0.4 (best loss: 0.3)`
            if (top := outermost(self._lines, number, name, given)) != number:
                pair = given.search(self._lines[top]) or pair
            return self._in_pair(pair, top, name)
        if found[0] == name and (cell := read_table(self._lines, number, name)):
            return cell
        after = without_markup(text[len(found[0]) :])
        if found[0] == name and _CELL.search(before) and after.startswith((" ", "\t")):
            whole = re.split("[|│]", after)[0].strip()
            reading = read_value(whole)
            if reading.is_number and re.fullmatch(rf"{NUMBER} ?{re.escape(reading.unit)}", whole):
                return reading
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
        return replace(
            reading, unit=reading.unit or pair[1] or unit_beside(self._lines, line, name)
        )


def _mention(name: str) -> re.Pattern[str]:
    """The name as a word of its own, in any case. Its first letter comes first, for speed."""
    forms = sorted({name, name.replace("_", " "), json.dumps(name)[1:-1]})
    firsts = re.escape("".join(form[0] + form[0].swapcase() for form in forms))
    rests = "|".join(f"(?<={re.escape(form[0])}){re.escape(form[1:])}" for form in forms)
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
