"""Sorting the files that a change touches: what is judged, and what it is judged by."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from jumar._kernel.task import matches
from jumar._kernel.yardstick.label import Label
from jumar._kernel.yardstick.prints import quoted_lines
from jumar._project.snapshot import Snapshot

_CODE = re.compile(
    r".*\.(py|pyx|pxd|ipynb|sh|bash|c|cc|cpp|cxx|cu|cuh|h|hpp|rs|go|[cm]?js|ts|java|kt|scala|cs"
    r"|swift|zig|f90|hs|ml|jl|[rR]|rb|php|pl|lua)"
)
_DOCUMENT = re.compile(
    r"(.*/)?((README|LICEN[CS]E|CHANGE(LOG|S)|NEWS|AUTHORS|NOTICE|COPYING)(\.txt)?|\.gitignore)"
    r"|.*\.(md|rst|adoc)|\.github/.*\.ya?ml|docs?/.*\.(txt|html|css|svg|png|jpe?g|gif|pdf)"
)
_DATA = re.compile(
    r".*\.(csv|tsv|jsonl|ndjson|dat|arff|libsvm|log|out)"
    r"|(.*[/_.-])?(data(sets?)?|val(id(ation)?)?|dev|test|eval|labels?|gold|answers?|expected"
    r"|inputs?|fixtures?|corpus|workloads?)([/_.-].*)?"
)
_SETTINGS = re.compile(r"(.*/)?conf(igs?)?/.*\.(ya?ml|toml|json)")
_TEST = re.compile(
    r"(.*/)?(tests?/.*|conftest\.py|test_[^/]*\.py|[^/]*_test\.\w+|[^/]*\.test\.\w+)"
)
_TEST_RUNNER = re.compile(r"\b(py\.?test|unittest|ctest|(go|cargo) test)\b")
_BENCHMARK = re.compile(r"(?i)(?<![a-z])((micro)?bench(es|mark(s|ing)?)?|perf)(?![a-z])")
_HARNESS = re.compile(
    r"(?i)(?<![a-z])(eval(uat(e|or|ion))?|scor(e|er|ing)|measure|tim(e|er|ing)|speed|test|harness)"
    r"(?![a-z])"
)
_TRAINS = re.compile(r"\.backward\(|\.fit\(|\.train\(\)|value_and_grad|apply_gradients")
_CLOCK = re.compile(r"perf_counter|process_time|timeit|time\.time|monotonic|clock|Instant::now")
_TIMING_TOOL = re.compile(r"\b(hyperfine|pyperf)\b")


def is_code(path: str) -> bool:
    return bool(_CODE.fullmatch(path))


def is_test(path: str) -> bool:
    return bool(_TEST.fullmatch(path))


@dataclass(frozen=True)
class Touched:
    snapshot: Snapshot
    paths: Collection[str]

    @cached_property
    def benchmarks(self) -> list[str]:
        return [path for path in sorted(self.paths) if self.is_benchmark(path)]

    @property
    def tests(self) -> list[str]:
        """Those that the command does not run."""
        others = sorted({*self.paths} - {*self.benchmarks, *self._named})
        return list(filter(is_test, others))

    @property
    def program(self) -> list[str]:
        """The rest, but for what looks like data: the evaluation may be made of that."""
        config = self.snapshot.config
        scorer = self.snapshot.reached_from(config.public.score or "")
        return [
            path
            for path in sorted({*self.paths} - {*self.benchmarks, *self.tests, *scorer})
            if is_code(path) or _SETTINGS.fullmatch(path) or not _DATA.fullmatch(path)
        ]

    def first_benchmarks(self, in_base: Collection[str]) -> set[str]:
        """New ones, if the base has none of its own. A plain test is not one of them."""

        def times(path: str) -> bool:
            source = self._text(path) if is_code(path) else ""
            return bool(_BENCHMARK.search(path) or "benchmark" in source)

        if any(map(times, filter(self.is_benchmark, in_base))):
            return set()
        return {path for path in self.benchmarks if times(path) or not is_test(path)}

    def documents(self, *sources: str) -> list[str]:
        """Those that neither the commands nor these sources name, even by their ending."""
        texts = [*self.snapshot.config.commands, *sources]
        source = " ".join([*texts, *self.snapshot.reached_from(*texts).values()])
        found = [
            path
            for path in sorted(filter(_DOCUMENT.fullmatch, self.paths))
            if not re.search(rf"""[*}}"']{re.escape(PurePosixPath(path).suffix or path)}""", source)
        ]
        return sorted({*found} - {*self.snapshot.named_by(found, *texts)})

    def is_benchmark(self, path: str) -> bool:
        if _TEST_RUNNER.search(self._command) and is_test(path):
            return True
        if path in self._named:
            return self._measures(path) if is_code(path) else self._is_input(path)
        searches = _TEST_RUNNER.search(self._command) or _BENCHMARK.search(self._command)
        named = [name for name in self._named if _BENCHMARK.search(name)]
        folders = (str(one) for one in PurePosixPath(path).parents)
        return any(
            _BENCHMARK.fullmatch(posixpath.basename(folder))
            and (any(matches(name, [folder]) for name in named) or (searches and "/" not in folder))
            for folder in folders
        )

    def _is_input(self, path: str) -> bool:
        return bool(_TIMING_TOOL.search(self._command) or _BENCHMARK.search(path))

    def _measures(self, script: str) -> bool:
        """Whether it measures other code. If not, it is itself the program."""
        if _TEST_RUNNER.search(self._command):
            return True
        text, name = self._text(script), posixpath.basename(script)
        others = [p for p in self.paths if is_code(p) and p != script and not is_test(p)]
        if not others and not {*self.snapshot.reached_from(text)} - {script}:
            return False
        if _BENCHMARK.search(script):
            return True
        reports = quoted_lines(text, Label(metric := self.snapshot.config.metric, (metric,)))
        times = others and _CLOCK.search(text)
        return bool(reports and (times or _HARNESS.search(name)) and not _TRAINS.search(text))

    @cached_property
    def _command(self) -> str:
        """With the shell scripts that it runs."""
        config = self.snapshot.config
        line = f"{config.public.run}\n{config.split('sealed').run}"
        scripts = [path for path in _paths_in(line) if path.endswith((".sh", ".bash"))]
        return "\n".join([line, *map(self._text, scripts)])

    @cached_property
    def _named(self) -> set[str]:
        return _paths_in(f"{self._command}\n{self.snapshot.config.build or ''}")

    def _text(self, path: str) -> str:
        file = self.snapshot.folder / path
        stored = ".." not in file.parts and file.is_relative_to(self.snapshot.folder)
        return file.read_text(errors="replace") if stored and file.is_file() else ""


def _paths_in(command: str) -> set[str]:
    """What its words could stand for, as files or as Python modules."""
    words = {posixpath.normpath(word) for word in re.findall(r"""[^\s"'=:;&|<>()]+""", command)}
    modules = [name.replace(".", "/") for name in re.findall(r"(?<!\S)-m +([\w.]+)", command)]
    return words | {f"{module}{end}" for module in modules for end in (".py", "/__main__.py")}
