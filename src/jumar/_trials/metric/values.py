"""One printed value: its number and its unit."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from jumar._kernel.units import dimensions, is_multiplier

LONGEST = 500
"""How much of the text after a name is looked at."""
NUMBER = r"[-+]?(?:[0-9]++(?:\.[0-9]++|\.(?![^\W\d_eE]))?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_WORD = r"(?:[%°$€\u00d7]|[^\W\d_])[^\W\d_]*+"
_NUMBER = re.compile(NUMBER)
_WRAPPED = re.compile(rf"(?:tensor|[aA]rray|(?:np\.|numpy\.)(?:float|int)\d+)\(({NUMBER})[,)]")
_UNIT = re.compile(rf"({_WORD})?((?: ?/ ?| ?\bper )(?:\d+[kKM]? )?{_WORD}(?:/{_WORD})*)?")
_BRACKETED = re.compile(r"[ \t]*+[(\[](?:in |(?:mean|median|avg|best), )?([^()\[\]]{1,30})[)\]]")
_SPREAD = re.compile(rf" *(?:±|\+/-|\+-) *{NUMBER}")
_SPREAD_IN_BRACKETS = re.compile(rf"\(({NUMBER}){_SPREAD.pattern}\)")
_CLOCK = re.compile(r"(?:(\d+) days?, )?(?:(\d|00):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)(?![:\d])")
_PART = re.compile(
    r"(?:,? and |(?<=[a-z]{3}), |:| )?(\d+(?:\.\d+)?) ?([^\W\d_]++)(?![/=]|: | per )"
)
_ENDS = re.compile(r"""$|\s|\.(?:\s|$)|[)\]}|;│┃\x08"']|,(?!\d)""")
_GOES_ON = re.compile(r" *(?:[-=]+>|→) *[-+.]?\d| *[x*\u00d7] *10(?:\^|\*\*)| [eE][-+]?\d")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}[ '\u00a0\u2009\u202f]\d{3}(?![\d%/])")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+\.\d++(?!,\d)")
_OUT_OF = re.compile(r" (?:/|out of) (\d+)(?![\d.]*\d)")
_CORRECT = re.compile(r"(\d{1,12}) ?/ ?([1-9]\d{0,11}) \( ?(\d+(?:\.(\d+))?) ?%\)")
_CLAUSE_ENDS = re.compile(r"\s*(?:$|[,;.)(\[\]|│±]|(?:in|at|on|for|after|over|with|total)\b)")
_ORDINARY = re.compile(
    r"\w+(?:ed|ing)|a[nst]?|after|and|approx|average|avg|bad|baseline|best|better|by|cpu|cuda|done"
    r"|epoch|eval|fail|final|for|from|good|gpu|i[ns]|last|max|mean|median|new|no|now|o[fnr]|ok|okay"
    r"|over|overall|pass|record|so|step|success|test|the|to|total|train|val|valid|validation|vs"
    r"|with|worse|worst|yes",
    re.IGNORECASE,
)


class Unreadable(Exception):
    def __init__(self, reason: str, status: str = "bad_metric", only_mentioned: bool = False):
        super().__init__(reason)
        self.status, self.only_mentioned = status, only_mentioned


def ambiguous(name: str, choices: Iterable[str]) -> Unreadable:
    flags = [flag_for(choice) for choice in dict.fromkeys(choices)]
    listed = ", ".join(flags[:20]) + f", and {len(flags) - 20} more" * (len(flags) > 20)
    return Unreadable(f"`{name}` could mean several numbers. Name one: {listed}", "no_metric")


def flag_for(name: str) -> str:
    return f"--metric{'=' if name.startswith('-') else ' '}{shlex.quote(name)}"


@dataclass(frozen=True)
class Reading:
    value: Any
    """A number, or else what stood in its place."""
    unit: str = ""
    report: dict[str, Any] = field(default_factory=dict)
    """The JSON object that it came in."""
    path: tuple[str, ...] = ()
    """The keys that it is nested under."""
    unread: str = ""
    """The text, if it is in a form that is not read. The value is then only its first number."""
    line: str = ""
    """Where it was read, to show to the user."""
    place: str = ""
    """As `Outcome.place`."""
    at: int = -1
    """The number of its line, if it is in plain text."""
    qualifier: str = ""
    """The words before the name, such as `train` or `fold 2`."""
    bare: bool = False
    """Whether only a space joins the number to the name."""

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, int | float) and not isinstance(self.value, bool)


def read_value(text: str) -> Reading:
    """The number that `text` starts with. `0,85`, `1,200` and `3/4` are not guessed at."""
    text = text.lstrip()[:LONGEST]
    if text[:1] in ("'", '"'):
        return read_value(text[1:].partition(text[0])[0])
    if wrapped := _WRAPPED.match(text):
        return Reading(float(wrapped[1]))
    if grouped := _GROUPED.match(text):  # with both marks, there is no doubt which is which
        text = grouped[0].replace(",", "") + text[grouped.end() :]
    if counts := _CORRECT.match(text):  # `9890/10000 (99%)`: the percentage confirms the ratio
        percent = 100 * int(counts[1]) / int(counts[2])
        if abs(percent - float(counts[3])) < 10.0 ** -len(counts[4] or ""):
            return Reading(percent, "%")
    if spread := _SPREAD_IN_BRACKETS.match(text):
        text = spread[1] + text[spread.end() :]
    if duration := _duration(text):
        value, unit, rest = duration
    elif (number := _NUMBER.match(text)) and not _THOUSANDS.match(text):
        value, rest = float(number[0]), text[number.end() :]
        spread = _SPREAD.match(rest)
        unit, rest = _unit(rest[spread.end() :] if spread else rest)
    else:
        return Reading(excerpt(text))
    if (_ENDS.match(rest) or _SPREAD.match(rest)) and not _GOES_ON.match(rest):
        return Reading(value, unit)
    return Reading(excerpt(text))


def excerpt(text: str, most: int = 100) -> str:
    """Cut between words, since a part of a secret could not be recognised and blanked."""
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0]} ...".lstrip()


def as_unit(text: str) -> str:
    """`text` if it is a known unit or a rate, else the empty string."""
    first, _, rest = text.partition(" ")
    found = _UNIT.fullmatch(rest if rest and is_multiplier(first) else text)
    parts = re.split(r"/|\bper ", text)
    return text if found and any(dimensions(p.strip().rpartition(" ")[2]) for p in parts) else ""


def bracketed_unit(text: str) -> str:
    """The unit in `time (ms)` or `time [ms]`."""
    found = _BRACKETED.search(text[:LONGEST])
    return as_unit(found[1]) if found else ""


def _duration(text: str) -> tuple[float, str, str] | None:
    """`1:30` or `1m 30s`, in seconds. `12:30:45` may be a time of day, and is none."""
    if clock := _CLOCK.match(text):
        parts = zip(clock.groups("0"), (86400, 3600, 60, 1), strict=True)
        seconds, rest = sum(Fraction(n) * size for n, size in parts), text[clock.end() :]
        other = dimensions(_unit(rest)[0]).get("time", 1) not in (1, 60)  # `1:30 h`
        return None if other or len(clock[0]) > 40 else (float(seconds), "s", rest)
    amounts: list[tuple[Fraction, Fraction]] = []
    at = 0
    while (part := _PART.match(text, at, 100)) and (size := dimensions(part[2]).get("time")):
        if amounts and (size >= amounts[-1][1] or amounts[-1][0].denominator > 1):
            break
        amounts.append((Fraction(part[1]), size))
        at = part.end()
    if len(amounts) < 2:
        return None
    return float(sum(amount * size for amount, size in amounts)), "s", text[at:]


def _unit(text: str) -> tuple[str, str]:
    """The unit that follows a number, and the text after that."""
    if _GOES_ON.match(text):
        return "", text
    if (bracket := _BRACKETED.match(text)) and as_unit(bracket[1]):
        return bracket[1], text[bracket.end() :]
    if whole := _OUT_OF.match(text):
        return f"/{whole[1]}", text[whole.end() :]
    found = _UNIT.match(text, len(text) - len(text.lstrip()))
    assert found
    unit, rest, glued = found[0], text[found.end() :], found.start() == 0
    if not unit or (not glued and _is_a_name(unit, rest)):
        return "", text
    if is_multiplier(unit) and rest.startswith(" "):
        counted, after = _unit(rest)
        return (f"{unit} {counted}", after) if counted else (unit, rest)
    if as_unit(unit):
        return unit, rest
    if glued or " / " in f" {unit}" or _ORDINARY.fullmatch(found[1] or ""):
        return "", text
    # An unknown word counts as a unit where one would stand: `5 apples`, but not `5 new records`.
    return (unit, rest) if found[2] or _CLAUSE_ENDS.match(rest) else ("", text)


def _is_a_name(word: str, rest: str) -> bool:
    """Whether the word belongs to the next value, as in `min: 0.3` or `min 0.3 max 0.5`."""
    labels = not dimensions(word) and "/" not in word and re.match(r" +[-+.]?\d", rest)
    return bool(labels or re.match(r" ?[:=]|[\w@]|[./-]\w| +[-+.\d]+,? +(?:max|mean|avg)", rest))
