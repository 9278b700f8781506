"""Where a command's numbers are read from: its two streams, and its metric file."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from jumar._kernel.task import ALL_BENCHMARKS
from jumar._trials.metric import benchmarks
from jumar._trials.metric.files import MetricFile
from jumar._trials.metric.output import Output
from jumar._trials.metric.pattern import read_pattern
from jumar._trials.metric.qualifiers import in_progress
from jumar._trials.metric.seen import listed, numbers_seen
from jumar._trials.metric.values import Reading, Unreadable

_BAR = re.compile(r"%\||it/s|s/it")
_FINAL = re.compile(r"(?i)\bfinal\b")


class Streams:
    """Standard error is read where standard output lacks the name, or has only its progress."""

    def __init__(self, lines: Sequence[str], errors: Sequence[str] = ()) -> None:
        self._out, self._err = Output("\n".join(lines)), Output("\n".join(errors))

    @cached_property
    def benchmarks(self) -> list[benchmarks.Benchmark]:
        return benchmarks.benchmarks_in(self._out.text) or benchmarks.benchmarks_in(self._err.text)

    def find(self, name: str, pattern: str | None = None) -> Reading | None:
        if timed := not pattern and _benchmark(self._out, self.benchmarks, name):
            return timed
        try:
            out = _find(self._out, name, pattern)
        except Unreadable as problem:
            with suppress(Unreadable):  # a sentence here must not hide a plain value there
                if problem.only_mentioned and (err := self._on_error(name, pattern)):
                    return err
            raise
        if not out:
            return self._on_error(name, pattern)
        if not out.is_number or not in_progress(out):
            return out
        with suppress(Unreadable):
            err = self._on_error(name, pattern)
            if not err or in_progress(err) or _BAR.search(err.line) or err.value == out.value:
                return out
            if _BAR.search(out.line) or _FINAL.search(err.line):
                return err
            out = replace(out, unread=err.line)
        if out.unread:
            raise Unreadable(
                f"`{name}` is on standard output, in {out.line!r}, and has another value on "
                f"standard error, in {out.unread!r}. Pick one with --pattern."
            )
        return out

    def _on_error(self, name: str, pattern: str | None) -> Reading | None:
        found = _find(self._err, name, pattern)
        return found and replace(found, place=f"{found.place or f'`{name}`'} on standard error")

    def missing(self, name: str, pattern: str | None) -> str:
        if pattern:
            return f"No line of the output matches `pattern`, which is {pattern}"
        if name == ALL_BENCHMARKS:
            return "The output has no report of a benchmark tool that Jumar knows. Give --metric."
        forms = f'`{name}: 0.5`, `{name}=0.5` or {{"{name}": 0.5}}'
        return f"No line of the output gives `{name}`. Print {forms}."


class Files:
    """Those that `metric_file` matches. Only one of them may give a name."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._files = {path: MetricFile(text) for path, text in texts.items()}
        self.benchmarks = benchmarks.benchmarks_in("\n".join(v for _, v in sorted(texts.items())))

    def find(self, name: str, pattern: str | None = None) -> Reading | None:
        if timed := not pattern and _benchmark(Output(""), self.benchmarks, name):
            return timed
        found = {p: one for p, file in self._files.items() if (one := _find(file, name, pattern))}
        if len(found) > 1:
            raise Unreadable(
                f"`{name}` is in several files that `metric_file` matches: "
                f"{', '.join(sorted(found)[:5])}. Name one of them.",
                "no_metric",
            )
        return next((replace(r, line=f"{path}: {r.line}") for path, r in found.items()), None)

    def missing(self, name: str, pattern: str | None) -> str:
        path, file = next(iter(self._files.items()))
        lacks = "has no match of `pattern`" if pattern else f"does not give `{name}`"
        seen = numbers_seen(file.text)
        return f"{path} {lacks}." + (f" It has these numbers:\n{listed(seen)}" if seen else "")


def _find(output: Output, name: str, pattern: str | None) -> Reading | None:
    return read_pattern(output.text, pattern) if pattern else output.find(name)


def _benchmark(output: Output, found: list[benchmarks.Benchmark], name: str) -> Reading | None:
    """A line of the program's own, such as `mean: 0.4`, comes before a tool's report."""
    own = found and re.search(rf"(?m)^{re.escape(name)} ?[:=] *[-+.\d]", output.text)
    return None if own else benchmarks.pick(found, name)
