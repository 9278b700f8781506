"""A task: what may change, and how it is measured."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from jumar._kernel.requirements import Requirement
from jumar._kernel.usage import USAGE

Files = Mapping[str, str]
"""One version of the editable files: text by relative path, with `\\n` line ends."""

Modes = Mapping[str, bool]
"""Whether a file is executable, for those where that differs from the original. A new file is
not, unless it is listed."""

Split = Literal["public", "sealed"]
Direction = Literal["min", "max"]
Aggregate = Literal["mean", "root_mean", "sum"]
Evaluation = Literal["scorer", "harness", "found", "marked", "trusted", "not_found"]
"""What gives the metric: a separate scorer; frozen code, or Jumar's clock; or else editable code,
whose evaluation Jumar found, the user marked, `protect = []` leaves open, or nobody knows."""


@dataclass(frozen=True)
class Version:
    """All of a candidate. A file of the original that is not in `files` is deleted."""

    files: Files
    modes: Modes = field(default_factory=dict)


ALL_BENCHMARKS = "benchmark_time"
"""The metric of a task that names none: the geometric mean of its benchmarks' times."""


@dataclass(frozen=True)
class Memory:
    """What earlier runs on a task found on its public split. Nothing here is from a verdict."""

    tried: tuple[str, ...] = ()
    best: dict[str, str | None] = field(default_factory=dict)
    """The best candidate's changes to the original."""
    candidates: int = 0
    """How many they tried. A verdict allows for those too."""


@dataclass(frozen=True)
class Objective:
    """The number that one split is judged by."""

    metric: str
    direction: Direction

    @property
    def sign(self) -> int:
        """Multiplying a score by this makes higher better. Every comparison goes through it."""
        return 1 if self.direction == "max" else -1


@dataclass(frozen=True, kw_only=True)
class Task:
    """All that the kernel knows of a task. Commands and folders are the `Measure`'s business."""

    goal: str = ""
    public: Objective
    sealed: Objective | None = None
    held_out: bool = True
    """False if the sealed split is known to score the same data as the public one."""
    exposed: bool = False
    """Whether an agent that can read all of the user's files had a hand in the search."""
    original: dict[str, str]
    executable: tuple[str, ...] = ()
    """Those of the original's files that are."""
    edit: tuple[str, ...] = ()
    """Globs within which a candidate may also create files."""
    off_limits: tuple[str, ...] = ()
    """Paths that no candidate may create, whatever the globs say."""
    context: dict[str, str] = field(default_factory=dict)
    """Read-only files for the agent."""
    program: dict[str, str] = field(default_factory=dict)
    """The command, and the frozen source that runs with a candidate; searched for pinned seeds."""
    command: str = ""
    """The public split's `run`, for the agent."""
    sources: tuple[str, ...] = ()
    """The paths of the frozen source that this command, or the original, reaches."""
    require: tuple[Requirement, ...] = ()
    track: tuple[str, ...] = ()
    """Other numbers to record."""
    pattern: str | None = None
    """A regular expression whose group is the public split's metric."""
    metric_file: str | None = None
    protected: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    """By file: the first and last line of each part of the original that may not change."""
    evaluation: Evaluation = "scorer"
    exact: bool = False
    aggregate: Aggregate = "mean"
    strata: bool = False
    """Whether the items are named parts, each with luck of its own, and so no sample of more."""
    noise: Literal["seeds", "reruns"] = "seeds"
    scored_apart: bool = False
    """Whether a `score` command, and not the candidate's own process, gives the metric."""
    built: bool = False
    test: str | None = None
    """The command that runs the project's own tests, which every candidate must pass."""
    own_tests: tuple[str, ...] | None = None
    """The test files that a given change adds, alters or deletes, if its own tests are run. None
    if every candidate must pass the original's."""
    memory: Memory = field(default_factory=Memory)
    speed: bool = False
    """Whether the metric is a time or a rate, which a wrong result could improve."""
    timeout: float | None = None
    pairs: int | None = None
    """The most that the verdict may take; None for as many as are affordable."""
    min_gain: float = 0.0
    optimum: float | None = None
    unmetered: bool = False
    """Whether trials hold a key of their own, and so may spend what Jumar cannot see."""

    @property
    def final_split(self) -> Split:
        return "sealed" if self.sealed else "public"

    @property
    def final(self) -> Objective:
        return self.sealed or self.public

    @property
    def unseen(self) -> bool:
        """Whether the verdict is on data that the search never saw."""
        return self.sealed is not None and self.held_out and not self.exposed

    @property
    def printed(self) -> list[str]:
        """The numbers to read from a trial's output, besides the metric."""
        names = dict.fromkeys([*self.track, *(bound.metric for bound in self.require)])
        return [name for name in names if name not in USAGE]

    def pattern_for(self, metric: str) -> str | None:
        return self.pattern if metric == self.public.metric else None

    def modes(self, files: Files, executable: Modes) -> dict[str, bool]:
        """Of the bits in `executable`, those that a candidate with these files has changed."""
        wanted = sorted(executable.items())
        return {
            path: on for path, on in wanted if path in files and on != (path in self.executable)
        }

    def may_write(self, path: str) -> bool:
        if path in self.original:
            return True
        plain = path.isprintable() and all(part[:1] not in ("", ".") for part in path.split("/"))
        return plain and matches(path, self.edit) and not matches(path, self.off_limits)


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether a glob names `path` or a folder above it. Only `**` crosses folders."""
    return any(_compile(glob).fullmatch(path) for glob in globs)


@functools.lru_cache(maxsize=4096)
def _compile(glob: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern = "".join(
        wildcards.get(token) or (_class(token) if len(token) > 1 else re.escape(token))
        for token in re.findall(r"\*\*/|\*\*|\[!?(?:\w(?:-\w)?)+\]|.", glob, re.DOTALL)
    )
    return re.compile(f"(?:{re.escape(glob)}|{pattern})(?:/.*)?", re.DOTALL)


def _class(token: str) -> str:
    """`[a-c]` as a regular expression; as plain text if it is no valid range, like `[z-a]`."""
    if any(low > high for low, high in re.findall(r"(\w)-(\w)", token)):
        return re.escape(token)
    return token.replace("!", "^")
