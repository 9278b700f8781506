"""Which constants to tune.

In any language, a comment on the line decides: `tune: 1..64`, `tune: 1e-4..1e-1 log`, `tune: off`.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from jumar._kernel.constants import names
from jumar._kernel.constants.literals import NUMBER, PYTHON, SEED, Constant, inline, named
from jumar._kernel.constants.names import is_a
from jumar._kernel.constants.program import Program
from jumar._kernel.constants.ranges import LogRange, Range, guessed, is_whole
from jumar._kernel.errors import InputError

COMMENT = re.compile(r"(?:#|//|--|;|/\*|%)[^#/\n]*?\btune:\s*(.*?)\s*(?:\*/)?$")
RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})\s*(log\b)?")
# The chance that a constant has any effect, before any trial.
MARKED, USUAL, OTHER, MAY_BE_SET, UNUSED = 0.97, 0.8, 0.5, 0.12, 0.02
IMPORTANCE = ((names.LEARNING_RATE, 2), (names.USUAL, 1.5), (names.MINOR, 0.3))

Values = dict[str, float]
"""By each knob's key."""
Protected = Mapping[str, Sequence[Sequence[int]]]


@dataclass(frozen=True)
class Knob:
    """A constant that may be tuned."""

    constant: Constant
    whole: bool
    given: Range | None
    chance: float = OTHER
    """That it has any effect, as far as the source and the command show."""

    @cached_property
    def key(self) -> str:
        return self.constant.key

    @property
    def name(self) -> str:
        return self.constant.name

    @cached_property
    def value(self) -> float:
        return self.constant.value

    @property
    def place(self) -> str:
        """Its file, and in Python the class or function around it."""
        one = self.constant
        return ":".join([one.path, *(() if one.role == "setting" else one.within)])

    @cached_property
    def importance(self) -> float:
        """By its name: 1 for most, more for a learning rate, less for a tolerance."""
        return math.prod(by for kind, by in IMPORTANCE if is_a(kind, self.constant))

    def position(self, value: float, now: float) -> float:
        """Of `value`, in the range that the knob has while it stands at `now`: 0 to 1 inside it."""
        return self.range_around(now).position(value)

    def range_around(self, now: float) -> Range:
        return self.given or guessed(self.constant, now)

    def value_at(self, position: float, now: float) -> float:
        """A size that was a multiple of 8 stays one, as hardware and reshaping tend to want."""
        span = self.range_around(now)
        if not self.whole:
            return float(span.at(position))
        step = 1 if self.given or self.value < 32 or self.value % 8 else 8
        span = replace(span, low=step * math.ceil(span.low / step))
        wider = replace(span, low=span.low - 0.49, high=span.high + 0.49)  # the ends' fair share
        return int(min(max(step * round(wider.at(position) / step), span.low), span.high))


def find_knobs(
    files: Mapping[str, str],
    protected: Protected | None = None,
    program: Program | None = None,
) -> list[Knob]:
    program = program or Program("", files)

    def among(found: Mapping[str, list[Constant]]) -> list[Knob]:
        return [
            replace(knob, chance=_chance(knob, program))
            for path, constants in found.items()
            for knob in _knobs(path, files[path], constants, (protected or {}).get(path, ()))
        ]

    knobs = among({path: named(path, text) for path, text in files.items()})
    if not knobs:  # with no named constant, fall back on the numbers inside expressions
        plain = {path: inline(path, text) for path, text in files.items() if path.endswith(PYTHON)}
        taken = {(one.path, one.start) for one in program.constants}
        knobs = among({p: [c for c in plain[p] if (p, c.start) not in taken] for p in plain})
    if all(knob.chance == UNUSED for knob in knobs):  # then code that is out of sight uses them
        return [replace(k, chance=OTHER) for k in knobs if not program.is_overridden(k.constant)]
    return knobs


def _chance(knob: Knob, program: Program) -> float:
    one = knob.constant
    if program.is_overridden(one) or (not knob.given and program.is_unused(one)):
        return UNUSED
    if knob.given:
        return MARKED
    return MAY_BE_SET if program.may_be_set(one) else USUAL if is_a(names.USUAL, one) else OTHER


def _is_fixed(one: Constant) -> bool:
    """Whether it gives a shape, says how to run or evaluate, or is a -1 that means "none"."""
    if one.literal == "-1" or is_a(names.PLUMBING, one) or is_a(names.EVALUATION, one):
        return True
    sections = (PurePosixPath(one.path).stem, *one.within) if one.role == "setting" else ()
    if any(names.PLUMBING_SECTION.search(section) for section in sections):
        return True
    if is_a(names.STATE, one) and one.role == "variable":
        return True
    if one.role == "argument" and one.word in ("dim", "size", "mean", "std", "nargs", "device"):
        return True
    geometry = is_a(names.GEOMETRY, one) and one.role != "variable"
    return is_whole(one) and (geometry or is_a(names.SHAPE, one))


def _knobs(
    path: str, text: str, found: list[Constant], protected: Sequence[Sequence[int]]
) -> Iterator[Knob]:
    marks = [(m[1], m.end()) for m in re.finditer(r"(?m)^[^\w\n]*EVOLVE-BLOCK-(START|END)\b", text)]
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        start, offset = offset, offset + len(line) + 1
        here = [one for one in found if start <= one.start < offset]
        comment, given = COMMENT.search(line), None
        if marks and [kind for kind, at in marks if at <= start][-1:] != ["START"]:
            continue
        if any(first <= number <= last for first, last in protected):
            continue
        if comment and re.match(r"(off|no|false)\b", comment[1]):
            continue
        if comment:
            given = _range(comment[1], f"{path}, line {number}")
            here = (here or _last_number(path, line[: comment.start()], start))[-1:]
        for one in here:
            if SEED.search(one.name) or not abs(one.value) < 1e300:
                continue
            if given:
                ends = math.floor(given.low) == given.low and math.floor(given.high) == given.high
                yield Knob(one, isinstance(one.value, int) and ends, given)
            elif not _is_fixed(one):
                yield Knob(one, is_whole(one), None)


def _range(comment: str, where: str) -> Range:
    found = RANGE.match(comment)
    if found and (low := float(found[1])) < (high := float(found[2])) and (low > 0 or not found[3]):
        return (LogRange if found[3] else Range)(low, high)
    raise InputError(
        f"{where}: write `tune: LOW..HIGH`, `tune: LOW..HIGH log` (above zero) or `tune: off`."
    )


def _last_number(path: str, code: str, offset: int) -> list[Constant]:
    numbers = list(re.finditer(rf"(?<![\w.]){NUMBER}", code))
    words = re.findall(r"[A-Za-z_]\w*", re.split(r"\s*(?::\s*\w+\s*)?=", code)[0])
    name = "seed" if SEED.search(code) else (words or ["value"])[-1]
    return [Constant(path, offset + n.start(), n[0], name, "inline") for n in numbers[-1:]]
