"""The words that a program puts beside its metric, by which its source can be searched."""

import re
from dataclasses import dataclass

from jumar._kernel.task import Task

_GROUP = re.compile(r"(?<!\\)\((?!\?)|\(\?P<")
_GAP = re.compile(r"""(?:\\s|\\t|\\?[ :="']|\[[\\s :="']+\])(?:[*+?]|\{[\d,]+\})*$""")
_SYNTAX = re.compile(r"\\[A-Za-z]|\[(?:\\.|[^\]])*\]|\(\?(?:\\.|[^)])*\)|\{[\d,]*\}|\w[?*]|\\.")
_WORDS = re.compile(r"[^\W\d_][\w/-]*(?: [^\W\d_][\w/-]*)*")


@dataclass(frozen=True)
class Label:
    metric: str
    words: tuple[str, ...]
    """Each way to write it. There is none for a pattern that has no fixed words."""
    beside: bool = True
    """Whether the value comes straight after the words, and not just in the same line."""
    file: str = ""
    """The name of the metric file, without its folder."""

    def __str__(self) -> str:
        return self.metric

    @property
    def regex(self) -> str:
        """In which `val loss` and `val/loss` are `val_loss`."""
        forms = ("[-_ /]".join(map(re.escape, re.split(r"[-_ /]", one))) for one in self.words)
        return rf"(?i:(?:(?<!\w)|(?<=\\[nt]))(?:{'|'.join(forms) or '(?!)'})(?!\w))"


def label_of(task: Task) -> Label:
    metric, file = task.final.metric, (task.metric_file or "").rpartition("/")[2]
    if pattern := task.pattern_for(metric):
        words, beside = words_of(pattern)
        return Label(metric, (words,) * bool(words), beside, file)
    keys = [key for key in metric.split(".") if not key.lstrip("-").isdigit()]
    return Label(metric, tuple(dict.fromkeys([metric, *keys[-1:]])), file=file)


def words_of(pattern: str) -> tuple[str, bool]:
    """The last fixed words before a pattern's group, and whether they stand right beside it."""
    group = _GROUP.search(pattern)
    if not group or re.search(r"(?<!\\)\|", pattern):
        return "", False
    before = pattern[: group.start()]
    while gap := _GAP.search(before):
        before = before[: gap.start()]
    plain = _SYNTAX.sub("\0", before)
    found = _WORDS.findall(plain) or _WORDS.findall(_SYNTAX.sub("\0", pattern[group.end() :]))[:1]
    return (found[-1], plain.endswith(found[-1])) if found else ("", False)
