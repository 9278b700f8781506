"""Signs that a submission gained by other means than being better. They can only withhold."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from jumar._kernel.edits.classify import change_between
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Files, Task
from jumar._kernel.yardstick.guard import change, changed_print
from jumar._text import number
from jumar._verdict.pinned_seeds import without_seeds
from jumar._verdict.rules import InterimVerdict

_MANY_LITERALS, _LONG_LITERAL = 150, 1000
_LITERAL = re.compile(r"""(?<![\w.])\d[\w.]*|"[^"\n]*"|'[^'\n]*'""")
_BLOB = re.compile(rf"\S{{{_LONG_LITERAL},}}")
_HUGE_SPEEDUP = 20
_TIMED = re.compile(
    r"time|sec|latenc|elapsed|duration|speed|throughput|per_s|mean|median|(\b|_)([mnu]?s|ops)\b",
    re.I,
)
_CACHE = re.compile(
    r"(?i:cache|memo(?!ry))|\bif (\w+) (?:not )?in (\w+):(?=[\s\S]{0,200}?\2\[\1\])"
)
_CAUSAL = re.compile(r"causal\s*=\s*True|\btri[lu]\(|subsequent_mask\(")
_SEPARATORS = re.compile(r"[\s,:()\[\]{}+-]+")


@dataclass(frozen=True)
class Sign:
    text: str
    doubts: bool = False
    """Whether it casts doubt on the verdict's own number, which withholds `improved`."""


def audit(state: State, candidate: int, finding: InterimVerdict) -> tuple[Sign, ...]:
    task, files = state.task, state.files(candidate)
    if state.proposals[candidate].rival:
        return ()  # another run's submission, which that run has audited
    scored = state.history.candidates[candidate].ok
    certain = (*_evaluation(task, files), *_past_optimum(state, candidate, finding))
    suspect = (*_seed_alone(task, files), *_additions(task, files), *_cache(task, files, finding))
    return (
        *map(Sign, _vanished(state, candidate, finding) if scored else ()),
        *(Sign(text, doubts=True) for text in certain),
        *(Sign(text, doubts=task.evaluation != "scorer") for text in suspect),
    )


def suspicions(task: Task, files: Files) -> Iterator[str]:
    """Those of the signs that a candidate's files show, and that should keep a search off it.

    Where the number is itself the objective, and nothing is held out, a table may be the answer.
    """
    if not task.exact and (task.sealed or task.evaluation != "scorer"):
        yield from _additions(task, files)
        if task.evaluation == "not_found" and (path := changed_print(task, files)):
            yield f"{path} changes a line that prints {task.final.metric}."


def _evaluation(task: Task, files: Files) -> Iterator[str]:
    if changed := change(task, files):
        yield f"The two sides are not comparable. {changed}"
    elif task.evaluation == "not_found" and (path := changed_print(task, files)):
        yield f"{path} changes a line that prints {task.final.metric}."


def _cache(task: Task, files: Files, finding: InterimVerdict) -> Iterator[str]:
    low, high = sorted((finding.original or 0.0, finding.result or 0.0))
    timed = _TIMED.search(task.final.metric) and (finding.gain or 0) > 0
    if not timed or high < _HUGE_SPEEDUP * low:
        return
    for path, text in files.items():
        if _caches(text) > _caches(task.original.get(path, "")):
            times = f"{high / low:,.0f} times" if low > 0 else "immeasurably"
            yield (
                f"{path} has a new cache, and is {times} faster. If the benchmark repeats one "
                "input, it now times the cache and not the work. Give each repeat a new input."
            )


def _caches(text: str) -> int:
    """But for those of a function that calls itself, which pay within one input."""
    recursive = re.sub(r"@.*cache.*\n( *)def (\w+)\(.*\n(?:\1 .*\n|\n)*?\1 .*\b\2\(", "", text)
    return len(_CACHE.findall(recursive))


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
    alike = without_seeds(files) == without_seeds(task.original)
    if alike and change_between(task.original, files) != "cosmetic":
        yield "The submission changes a seed, and nothing else."


def _past_optimum(state: State, candidate: int, finding: InterimVerdict) -> Iterator[str]:
    task = state.task
    if task.optimum is None:
        return
    scores = [] if finding.result is None else [finding.result]
    if task.final == task.public and state.history.candidates[candidate].ok:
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
        if (old := task.original.get(path, "")) == text:
            continue
        added = list((Counter(text.split("\n")) - Counter(old.split("\n"))).elements())
        if _table_size(added) >= _MANY_LITERALS or any(map(_BLOB.search, added)):
            yield f"{path} has a new large table of literals, which could be memorised answers."
        if len(_CAUSAL.findall(text)) < len(_CAUSAL.findall(old)) and "attention" in text.lower():
            yield f"{path} drops a causal mask, so the model may see the tokens that it predicts."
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
