"""The numbers in an output, each with the flag that would pick it."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass

from jumar._trials.metric.benchmarks import benchmarks_in
from jumar._trials.metric.files import MetricFile, columns_of
from jumar._trials.metric.pattern import read_pattern
from jumar._trials.metric.values import NUMBER, Reading, Unreadable, flag_for

_LOOKED_AT, _MOST_NAMES, _LONGEST_LINE = 100_000, 80, 2000
_NAME = r"[^\W\d_][\w/.@-]{0,60}+"
_LABELLED = re.compile(
    rf"(?<![\w/.@-])(?:([A-Za-z]{{2,20}}+) )?({_NAME})(?: ?\([^()]{{1,9}}\))?[\"']?"
    rf"(?: *+[:=│|] *+|[ \t]++)(?:[\"']|[\w.]++\()?(?=[-+]?\.?\d)"
)
_COUNTER = re.compile(
    r"(?i)(?:\w+ )?(?:epoch|step|iter|iteration|line|fold|rank|dataloader|v_num|version|python"
    r"|of|to|in|at|on|by|is|was|for|from|with|and|than|after|last|the|took)s?"
)
_SPLIT = re.compile(r"(?i)train|training|val|valid|validation|test|eval|best")
_PRINTED_NUMBER = r"([-+.\deE]+)"


@dataclass(frozen=True)
class Seen:
    name: str
    value: float
    unit: str
    line: str
    pattern: str | None = None
    """Where the name alone would not pick it."""

    @property
    def flag(self) -> str:
        return f"--pattern {shlex.quote(self.pattern)}" if self.pattern else flag_for(self.name)


def numbers_seen(output: str) -> list[Seen]:
    """In the order in which they were last printed. Each flag has been tried on this output."""
    if timed := benchmarks_in(output):
        return [Seen(one.name, one.usual, "s", one.line) for one in timed]
    if len(output) > _LOOKED_AT and not output.lstrip().startswith("{"):
        output = f"{output.partition(chr(10))[0]}\n{output[-_LOOKED_AT:].partition(chr(10))[2]}"
    text, found = MetricFile(output[-10 * _LOOKED_AT :]), list[Seen]()
    names = _labels(output[-_LOOKED_AT:])
    names |= dict.fromkeys([*filter(None, columns_of(output)), *text.paths()], "")
    for name, before in [*names.items()][-_MOST_NAMES:]:
        if _COUNTER.fullmatch(name):
            continue
        reading, pattern = None, None
        with suppress(Unreadable, RecursionError):
            reading = text.find(name)
        if before and not (reading and reading.is_number and not reading.qualifier):
            with suppress(Unreadable):
                reading, pattern = _by_pattern(output, before) or (reading, None)
        if reading and reading.is_number and abs(reading.value) < 1e300:
            found.append(Seen(name, float(reading.value), reading.unit, reading.line, pattern))
    return found


def _labels(output: str) -> dict[str, str]:
    """Each name at its last place, with the text of that line up to its number."""
    labels: dict[str, str] = {}
    for line in output.split("\n"):
        for found in _LABELLED.finditer(line[:_LONGEST_LINE]):
            word, name = found[1], found[2].rstrip("./-")
            earlier = re.search(rf"\b[A-Za-z]+ {re.escape(name)}\b", line[: found.start()])
            if word and (_SPLIT.fullmatch(word) or earlier or " " + name in line[found.end() :]):
                name = f"{word} {name}"
            labels.pop(name, None)
            labels[name] = line[: found.end()]
    return labels


def _by_pattern(output: str, before: str) -> tuple[Reading, str] | None:
    if len(before) > 80 or "{" in before or not re.search(r"[:=]\s*$|\d", before):
        return None
    words = (re.escape(part).replace(r"\ ", " ") for part in re.split(NUMBER, before))
    pattern = re.sub(" {2,}| (?=\\\\S|$)", " +", "^" + r"\S+".join(words)) + _PRINTED_NUMBER
    return (reading, pattern) if (reading := read_pattern(output, pattern)) else None


def listed(seen: list[Seen], most: int = 25) -> str:
    """For a message: the last numbers, each beside its flag."""
    values = [(f"{one.value:.6g} {one.unit}".strip(), one.flag) for one in seen[-most:]]
    width = max(len(value) for value, _ in values)
    return "\n".join(f"  {value:<{width}}  {flag}" for value, flag in values)
