"""Nesting by indentation, as in YAML: which of several `name: value` lines is the result."""

import re
from dataclasses import dataclass
from typing import Any

from jumar._trials.metric.structures import nested_only, sibling_unit
from jumar._trials.metric.values import Unreadable, read_value

PROGRESS = re.compile(r"(?i)\b(?:epoch|step|iter|iteration|round|generation)s?(?![a-z])|\d\d:\d\d")
FINAL = re.compile(
    r"(?i)(?:\W*+(?:final|test|eval|evaluation|val|validation|set|results?|summary|metrics|scores?"
    r"|overall|info)\b)++\W*+"
)
_INDENT = re.compile(r"([ \t]*+)((?:- ++)*+)")
_KEY = re.compile(r"""["']?([^:\n]{1,80}?)["']?:(?: |$)""")
_INLINE = re.compile(r"""([\w./-]++): (?:&\w++ )?(?:\[?\{[\w./-]++: |["'][^"']*+["']$)""")
_MOST_LINES = 20_000


@dataclass(frozen=True)
class _Parent:
    indent: float
    label: str
    line: int
    has_value: bool = False

    @property
    def is_key(self) -> bool:
        """Rather than a heading for people, such as `Test results:`."""
        return bool(re.fullmatch(r"[a-z_\d][\w./-]*|\[\d+\]", self.label))

    @property
    def supersedes(self) -> bool:
        """Whether what is under it is newer than what came before, and not a part of that."""
        return not self.is_key and bool(PROGRESS.search(self.label) or FINAL.fullmatch(self.label))


@dataclass(frozen=True)
class _Place:
    line: int
    parents: tuple[_Parent, ...]
    block: int
    """Counts the lines of other output before it."""

    @property
    def labels(self) -> list[str]:
        return [parent.label for parent in self.parents]


def outermost(lines: list[str], at: int, name: str, given: re.Pattern[str]) -> int:
    """Line `at` is the last in which `given` matches. Returns the line that holds the result."""
    if not (lines[at].startswith((" ", "\t", "- ")) or _INLINE.match(lines[at])):
        return at
    places = _places(lines, at, given)
    last = places[-1]
    if scope := [parent for parent in last.parents if parent.supersedes]:
        places = [place for place in places if scope[-1] in place.parents]
    if not last.parents or all(place.labels == last.labels for place in places):
        return at
    depth = min(len(place.parents) for place in places)
    tops = [place for place in places if len(place.parents) == depth]
    top, around = tops[-1], last.parents[:depth]
    if top.parents != around or (top is last and len(tops) > 1):
        paths = dict.fromkeys(".".join(place.labels)[:60] for place in tops[-3:])
        raise nested_only(name, ", ".join(f"`{path}`" for path in paths))
    nested = [place for place in places if place.line > top.line]
    repeated = len(tops) > 1 and tops[-2].block == top.block and tops[-2].line == top.line - 1
    if top is last or (
        top.block == last.block
        and (len(nested) > 1 or (last.parents[depth].is_key and not repeated))
    ):
        return top.line
    raise Unreadable(
        f"`{name}` is given by itself, and then again under `{last.parents[depth].label[:60]}`, so "
        "it is not clear which is the result. Print the result last, and not indented."
    )


def _places(lines: list[str], at: int, given: re.Pattern[str]) -> list[_Place]:
    places: list[_Place] = []
    parents: list[_Parent] = []
    block = 0
    for number in range(max(at - _MOST_LINES, 0), at + 1):
        indent, dashes, text = _split(lines[number])
        if not text:
            continue
        while parents and parents[-1].indent >= indent + 0.5 * bool(dashes):
            parents.pop()
        if dashes:
            parents.append(_Parent(indent + 0.5, f"[{number}]", number))
        block += not (parents or _KEY.match(text))
        starts = given.match(text.lstrip("\"'"))
        if not starts and (inline := _INLINE.match(text)):
            parents.append(_Parent(indent + dashes, inline[1], number))
        if number == at or starts or (parents and given.search(text)):
            # A progress bar that starts with a space is not part of the line above it.
            around = tuple(p for p in parents if starts or not p.has_value)
            places.append(_Place(number, around, block))
        if (text.endswith(":") or (starts and not dashes)) and len(parents) < 50:
            label = text[:80].removesuffix(":")
            parents.append(_Parent(indent + dashes, label, number, not text.endswith(":")))
    return places


def _split(line: str) -> tuple[int, int, str]:
    found = _INDENT.match(line)
    assert found
    return len(found[1]), len(found[2]), line[found.end() :].rstrip()


def unit_beside(lines: list[str], at: int, name: str) -> str:
    """What a `unit` key says, in line `at` or in the keys above and below it."""
    indent, dashes, text = _split(lines[at])
    keys: dict[str, Any] = dict(re.findall(r"(\w++) ?[:=] ?([^\s,;]++)", text[:1000]))
    for numbers in (range(at - 1, max(at - 50, -1), -1), range(at + 1, min(at + 50, len(lines)))):
        for number in numbers:
            other, _, text = _split(lines[number])
            key = _KEY.match(text)
            if other > indent + dashes:
                continue
            if other < indent + dashes or not key or key[1] == name:
                break
            keys.setdefault(key[1], text[key.end() :].strip(" \"'"))
    numeric = {key: found.value for key, v in keys.items() if (found := read_value(v)).is_number}
    return sibling_unit(keys | numeric, name)
