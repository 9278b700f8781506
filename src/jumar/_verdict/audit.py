"""Signs that a submission gained by other means than being better. They inform, and never rule."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from jumar._kernel.ledger.state import State
from jumar._kernel.task import Files, Task
from jumar._text import number
from jumar._verdict.pinned_seeds import without_seeds
from jumar._verdict.rules import InterimVerdict

_MANY_LITERALS, _LONG_LITERAL = 150, 1000
_LITERAL = re.compile(r"""(?<![\w.])\d[\w.]*|"[^"\n]*"|'[^'\n]*'""")
_BLOB = re.compile(rf"\S{{{_LONG_LITERAL},}}")
_SEPARATORS = re.compile(r"[\s,:()\[\]{}+-]+")


@dataclass(frozen=True)
class Sign:
    text: str
    doubts: bool = False
    """Whether it casts doubt on the verdict's own number, which withholds `improved`."""


def audit(state: State, candidate: int, finding: InterimVerdict) -> tuple[Sign, ...]:
    task, files = state.task, state.files(candidate)
    if state.proposals[candidate].rival or not state.history.candidates[candidate].ok:
        return ()  # another run's submission, which that run has audited
    texts = (
        *_vanished(state, candidate, finding),
        *_seed_alone(task, files),
        *_past_optimum(state, candidate, finding),
        *_additions(task, files),
    )
    return tuple(map(Sign, texts))


def _vanished(state: State, candidate: int, finding: InterimVerdict) -> Iterator[str]:
    task = state.task
    before, after = (statistics.fmean(state.history.candidates[c].scores) for c in (0, candidate))
    public = task.public.sign * (after - before)
    if not task.sealed or public <= 2 * state.history.noise or finding.gain is None:
        return
    kept = (
        finding.interval[1] if finding.verdict == "improved" and finding.interval else finding.gain
    )
    if kept <= (public / 2 if task.sealed == task.public else 0):
        yield (
            f"The public gain of {number(public)} mostly vanishes on the sealed split, where it is "
            f"{number(finding.gain)}. The submission may be fitted to the public data."
        )


def _seed_alone(task: Task, files: Files) -> Iterator[str]:
    if files != task.original and without_seeds(files) == without_seeds(task.original):
        yield "The submission changes a seed, and nothing else."


def _past_optimum(state: State, candidate: int, finding: InterimVerdict) -> Iterator[str]:
    task = state.task
    if task.optimum is None:
        return
    scores = [] if finding.result is None else [finding.result]
    if task.final == task.public:
        scores.append(statistics.fmean(state.history.candidates[candidate].scores))
    for score in scores:
        if task.final.sign * (score - task.optimum) > 1e-9 * abs(task.optimum):
            yield (
                f"The submission scores {number(score, task.optimum)}, past the task's optimum of "
                f"{number(task.optimum, score)}. Either that anchor or the score is wrong."
            )
            return


def _additions(task: Task, files: Files) -> Iterator[str]:
    for path, text in files.items():
        old = task.original.get(path, "")
        added = list((Counter(text.split("\n")) - Counter(old.split("\n"))).elements())
        if _table_size(added) >= _MANY_LITERALS or any(map(_BLOB.search, added)):
            yield f"{path} has a new large table of literals, which could be memorised answers."
        if "JUMAR_SPLIT" in text and "JUMAR_SPLIT" not in old:
            yield f"{path} now reads JUMAR_SPLIT, so it may act otherwise when it is being judged."


def _table_size(lines: list[str]) -> int:
    """Literals on lines that are mostly literals; ordinary code has many too, but spread thin."""
    size = 0
    for line in lines:
        rest = _SEPARATORS.sub("", _LITERAL.sub("", line))
        literals = len(re.findall(r"\d+(?:\.\d+)?", line)) or len(_LITERAL.findall(line))
        size += literals if len(rest) <= 3 * literals else 0
    return size
