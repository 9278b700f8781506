"""Units as programs print them, and how one converts to another."""

import re
from dataclasses import dataclass
from fractions import Fraction

_Sizes = dict[str, Fraction]
"""A unit's size in each dimension that it may have: `m` is a minute or a metre."""

_SMALL = {"p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0}
_LARGE = {"": 0, "k": 3, "K": 3, "M": 6, "G": 9, "T": 12, "P": 15}
_SPELLED = {
    "nano": -9,
    "micro": -6,
    "milli": -3,
    "": 0,
    "kilo": 3,
    "mega": 6,
    "giga": 9,
    "tera": 12,
}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}
_MULTIPLIERS = {"k": 3, "K": 3, "M": 6, "G": 9, "B": 9, "T": 12, "bn": 9}
_MULTIPLIERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SYNONYMS = {"iter": "it", "iteration": "it", "tok": "token", "img": "image", "req": "request"}
_UNCONVERTED = (
    "x \u00d7 dB °C °F ° bp bps ppm pp nat nats bpb bpc fps FPS qps QPS rps rpm USD EUR $ €"
)


def _table() -> dict[str, _Sizes]:
    table: dict[str, _Sizes] = {}

    def add(dimension: str, names: str, prefixes: dict[str, int], size: Fraction | int = 1) -> None:
        for name in names.split():
            for prefix, power in prefixes.items():
                table.setdefault(prefix + name, {})[dimension] = size * Fraction(10) ** power

    plain, lower = {"": 0}, {prefix.lower(): power for prefix, power in _LARGE.items()}
    add("time", "s sec secs", _SMALL)
    add("time", "second seconds", _SPELLED)
    add("time", "m min mins minute minutes", plain, 60)
    add("time", "h hr hrs hour hours", plain, 3600)
    add("time", "d day days", plain, 86400)
    add("size", "B byte bytes", _LARGE)
    add("size", "b", {prefix: lower[prefix] for prefix in "kmgt"})
    add("size", "byte bytes", _SPELLED)
    add("size", "bit bits", _LARGE, Fraction(1, 8))
    for prefix, size in _BINARY.items():
        add("size", f"{prefix}B {prefix.lower()}b", plain, size)
    for symbol in ("Hz", "W", "Wh", "J", "V", "FLOP", "FLOPs", "FLOPS"):
        add(symbol, symbol, _SMALL | _LARGE)
    add("length", "m", _SMALL | {"c": -2, "k": 3})
    add("mass", "g", {"m": -3, "": 0, "k": 3})
    add("bps", "bps", _LARGE)
    add("it", "it", _LARGE)
    add("op", "op ops", _LARGE)
    add("number", "% percent pct", {"": -2})
    for name, power in _MULTIPLIERS.items():
        add("number", name, {"": power})
    for name in _UNCONVERTED.split():
        add(name, name, plain)
    return table


_UNITS = _table()


@dataclass(frozen=True)
class Conversion:
    factor: Fraction
    inverse: bool = False
    """Whether the number is inverted first, as from `s/it` to `it/s`."""

    def __call__(self, value: float) -> float:
        """Through the printed digits, so that 1.1 s is exactly 1100 ms."""
        exact = Fraction(repr(value))
        return float(self.factor * (1 / exact if self.inverse else exact))


def dimensions(unit: str) -> _Sizes:
    """Empty for a word that is no known unit."""
    spelled_out = len(unit) > 3 or unit.lower() in ("sec", "min", "hrs")
    return _UNITS.get(unit) or (_UNITS.get(unit.lower(), {}) if spelled_out else {})


def is_multiplier(word: str) -> bool:
    return word in _MULTIPLIERS


def conversion(unit: str, wanted: str) -> Conversion | None:
    """None unless there is exactly one way from `unit` to `wanted`. No unit is the empty string."""
    if unit == wanted:
        return Conversion(Fraction(1))
    if "B" in (unit, wanted) and {unit, wanted} & {"", "k", "K", "%"}:
        return None  # bytes, or billions?
    (top, bottom), (wanted_top, wanted_bottom) = _ratio(unit), _ratio(wanted)
    found = {
        Conversion(above / below)
        for above in _factors(top, wanted_top)
        for below in _factors(bottom, wanted_bottom)
    }
    if not found and bottom and wanted_bottom:
        found = {
            Conversion(below / above, inverse=True)
            for above in _factors(top, wanted_bottom)
            for below in _factors(bottom, wanted_top)
        }
    return found.pop() if len(found) == 1 else None


def _ratio(unit: str) -> tuple[str, str]:
    top, bottom, *_ = *re.split(r" ?/ ?| ?\bper ", unit, maxsplit=1), ""
    return top, bottom


def _factors(unit: str, wanted: str) -> set[Fraction]:
    ours, theirs = _sizes(unit), _sizes(wanted)
    return {ours[dimension] / theirs[dimension] for dimension in ours.keys() & theirs.keys()}


def _sizes(unit: str) -> _Sizes:
    """A word that is no known unit is a dimension of its own, with or without its plural."""
    first, _, rest = unit.partition(" ")
    if rest and is_multiplier(first):
        return {name: size * 10 ** _MULTIPLIERS[first] for name, size in _sizes(rest).items()}
    noun = unit.lower().removesuffix("s") if len(unit) > 3 else unit
    return dimensions(unit) or {_SYNONYMS.get(noun, noun) or "number": Fraction(1)}
