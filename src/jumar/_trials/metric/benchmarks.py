"""What pytest-benchmark, hyperfine, pyperf, `cargo bench` and `go test -bench` report.

Every good trial records `seconds_by_name` of its metric file, or else of its output, in
`Outcome.benchmarks`, whatever the task's metric is. A task that names no metric is scored by their
geometric mean, under the name `ALL_BENCHMARKS` of `_kernel/task.py`.
"""

import json
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from jumar._kernel.task import ALL_BENCHMARKS
from jumar._kernel.units import conversion
from jumar._text import count
from jumar._trials.metric.values import Reading, Unreadable, ambiguous

MARKS = (
    r"Name \(time in ",
    r"\(>?\d+\.\d+\)  ",
    r"Time \((?:mean|abs) ",
    r" \+- (?:std dev|MAD): ",
    r" ns/(?:iter|op)\b",
    r"  time:   \[",
    r'"benchmarks": ?\[',
    r'"exit_codes": ?\[',
)
"""Regular expressions for the parts of a long output that must be kept."""
_STATISTICS = ("mean", "median", "min", "max", "stddev")
_PLAIN = ("time", "seconds", "runtime", "duration", "bench")
_TIME = r"(\d[\d,]*+(?:\.\d++)?) ([np]s|[uµμ]s|ms|sec|s)\b"
_JSON = re.compile(r'\{\s*+"(?:machine_info|benchmarks|results|metadata)":')
_HEADER = re.compile(r"Name \(time in (\w+)\) +(\S.*)")
_HYPERFINE = re.compile(
    rf"^Benchmark #?\d+: (.*+(?:\n(?!Benchmark |  Time \().*+)*+)"
    rf"\n  Time \((?:mean|abs) [^\n)]*+\): +{_TIME}(?: ± +{_TIME})?.*+"
    rf"(?:\n  Range \(min … max\): +{_TIME} … +{_TIME})?",
    re.MULTILINE,
)
_PYPERF = re.compile(rf"(?:(.+): )?(Mean|Median) \+- (?:std dev|MAD): {_TIME} \+- {_TIME}")
_ONE_TIME = (
    re.compile(rf"^test (\S+) +\.\.\. bench: +{_TIME}/iter.*", re.MULTILINE),
    re.compile(rf"^(Benchmark\S*?)(?:-\d+)?[ \t]+\d+[ \t]+{_TIME}/op.*", re.MULTILINE),
    re.compile(rf"^(\S.{{0,200}}?)\s+time:   \[\S+ \S+ {_TIME} .*", re.MULTILINE),
)
"""Rust's own harness, Go's, and Criterion, whose estimate is the middle of three."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    seconds: dict[str, float]
    """By statistic. The first is the one that its name alone stands for."""
    line: str = ""
    """Empty if it is from JSON."""
    rows: int = 1

    @property
    def usual(self) -> float:
        return next(iter(self.seconds.values()))


def seconds_by_name(found: Sequence[Benchmark]) -> dict[str, float]:
    """The mean time of each; another statistic only where the mean is not reported."""
    return {one.name: one.usual for one in found}


def benchmarks_in(text: str) -> list[Benchmark]:
    """JSON is preferred to the console, which rounds."""
    found = [*_in_json(text)] or [
        *_pytest_tables(text),
        *_hyperfine(text),
        *_pyperf(text),
        *_others(text),
    ]
    counts: Counter[str] = Counter()
    named = []
    for one in found:
        counts[one.name] += 1
        name = one.name if counts[one.name] == 1 else f"{one.name} #{counts[one.name]}"
        seconds = {key: one.seconds[key] for key in _STATISTICS if key in one.seconds}
        if seconds and all(0 <= value < 1e100 for value in seconds.values()):
            name = name[:300].encode(errors="replace").decode()
            named.append(replace(one, name=name, seconds=seconds))
    return named


def pick(found: Sequence[Benchmark], name: str) -> Reading | None:
    """`name` is a benchmark's, a statistic, or both, as in `test_sort.median`."""
    if not found:
        return None
    if name == ALL_BENCHMARKS and len(found) > 1:
        return _overall(found)
    statistic, chosen = "", _named(found, name)
    if not chosen and name.lower() in (*_STATISTICS, *_PLAIN, ALL_BENCHMARKS):
        statistic, chosen = name.lower() * (name.lower() in _STATISTICS), list(found)
    elif not chosen and (both := re.fullmatch(rf"(?i)(.+)[. _/:]({'|'.join(_STATISTICS)})", name)):
        statistic, chosen = both[2].lower(), _named(found, both[1])
    if len(chosen) > 1:
        suffix = f".{statistic}" * (statistic not in ("", "mean"))
        raise ambiguous(name, [f"{one.name}{suffix}" for one in chosen])
    if not chosen:
        return None
    (one,) = chosen
    statistic = statistic or next(iter(one.seconds))
    if statistic not in one.seconds:
        raise Unreadable(
            f"The benchmark's report has no {statistic}, only: {', '.join(one.seconds)}. Have the "
            "tool write JSON, and name that file with --metric-file.",
            "no_metric",
        )
    line = f"the {statistic} of {one.name}, in seconds{f': {one.line}' * bool(one.line)}"
    return Reading(one.seconds[statistic], "s", line=line, place=_report(found))


def _report(found: Sequence[Benchmark]) -> str:
    """As `Outcome.place`, so that a candidate can neither add to the report nor print another."""
    form = "printed" if found[0].line else "JSON"
    return f"a {form} report of {count(sum(one.rows for one in found), 'benchmark')}"


def _overall(found: Sequence[Benchmark]) -> Reading:
    if instant := [one.name for one in found if not one.usual]:
        raise Unreadable(
            f"The benchmark {instant[0]} is reported to take no time. Give it more work, or have "
            "the tool write JSON, and name that file with --metric-file."
        )
    what = f"the geometric mean of {len(found)} benchmarks"
    mean = statistics.geometric_mean(one.usual for one in found)
    names = ", ".join(one.name for one in found)
    return Reading(mean, "s", line=f"{what}, in seconds: {names}", place=_report(found))


def _named(found: Sequence[Benchmark], name: str) -> list[Benchmark]:
    """By its whole name; else without its file, its parameters or `test_`, or by one word."""

    def short(whole: str) -> set[str]:
        own = whole.rpartition("::")[2]
        forms = {own, own.partition("[")[0], *whole.split()}
        return forms | {form.removeprefix("test_") for form in forms}

    exact = [one for one in found if one.name == name]
    return exact or [one for one in found if name.rpartition("::")[2] in short(one.name)]


def _seconds(number: str, unit: str) -> float:
    convert = conversion(unit, "s")
    return convert(float(number[:40].replace(",", ""))) if convert else -1.0


def _in_json(text: str) -> Iterator[Benchmark]:
    end = 0
    for start in [*_JSON.finditer(text)][-100:]:
        if start.start() >= end:
            with suppress(ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
                report, end = json.JSONDecoder().raw_decode(text, start.start())
                yield from [*_reported(report)]


def _reported(report: dict[str, Any]) -> Iterator[Benchmark]:
    def timed(name: object, stats: dict[str, Any]) -> Benchmark:
        given = [key for key in _STATISTICS if stats.get(key) is not None]
        return Benchmark(str(name), {key: float(stats[key]) for key in given})

    for result in report.get("results", ()):
        yield timed(result["command"], result)
    entries = report.get("benchmarks", ())
    names = Counter(entry.get("name") for entry in entries)
    for entry in entries:
        if "stats" in entry:
            yield timed(entry["name" if names[entry["name"]] == 1 else "fullname"], entry["stats"])
            continue
        about = report.get("metadata", {}) | entry.get("metadata", {})
        values = [value for run in entry["runs"] for value in run.get("values", ())]
        if values and about.get("unit", "second") == "second":
            stats = {"mean": statistics.fmean(values), "median": statistics.median(values)}
            spread = statistics.stdev(values) if len(values) > 1 else None
            stats |= {"min": min(values), "max": max(values), "stddev": spread}
            yield timed(about["name"], stats)


def _pytest_tables(text: str) -> Iterator[Benchmark]:
    """Rows are sorted by time, so those that share a name cannot be told apart, and are merged."""
    rows = defaultdict(list)
    for table in text.split("\nName (time in ")[1:]:
        first, *lines = table.split("\n")
        if not (header := _HEADER.match(f"Name (time in {first}")):
            continue
        columns = re.sub(r" \([^()]*\)", "", header[2]).lower().split()
        for line in takewhile(lambda line: line and not line.startswith("---"), lines[1:]):
            plain = re.sub(r"(?<=\d) \((?:>?[\d.]+|inf)\)", "", line)
            name, *cells = plain.rsplit(maxsplit=len(columns)) or [""]
            if len(cells) == len(columns) and not re.search(r" \(\d{4}(?:_[^()]*)?\)$", name):
                pairs = zip(columns, cells, strict=True)
                with suppress(ValueError):
                    seconds = {k: _seconds(v, header[1]) for k, v in pairs if k in _STATISTICS}
                    row = Benchmark(name.removesuffix(" (NOW)"), seconds, " ".join(plain.split()))
                    rows[row.name].append(row)
    for same in rows.values():
        merged = {k: statistics.fmean(r.seconds.get(k, -1) for r in same) for k in same[0].seconds}
        yield replace(same[0], seconds=merged, rows=len(same))


def _hyperfine(text: str) -> Iterator[Benchmark]:
    for found in _HYPERFINE.finditer(text):
        times = zip(("mean", "stddev", "min", "max"), range(2, 10, 2), strict=True)
        seconds = {key: _seconds(found[n], found[n + 1]) for key, n in times if found[n]}
        line = text[found.end(1) : found.end()].split("\n")[1]
        yield Benchmark(found[1].partition("\n")[0], seconds, " ".join(line.split()))


def _pyperf(text: str) -> Iterator[Benchmark]:
    for line in text.split("\n") if " +- " in text else ():
        if " +- " in line and (found := _PYPERF.fullmatch(line[:1000].strip())):
            seconds = {found[2].lower(): _seconds(found[3], found[4])}
            if found[2] == "Mean":
                seconds["stddev"] = _seconds(found[5], found[6])
            yield Benchmark(found[1] or "timeit", seconds, found[0])


def _others(text: str) -> Iterator[Benchmark]:
    for form in _ONE_TIME if " ns/" in text or "time:   [" in text else ():
        for found in form.finditer(text):
            seconds = {"mean": _seconds(found[2], found[3])}
            yield Benchmark(found[1], seconds, " ".join(found[0].split()))
