"""Pinned seeds. Reruns of a program that fixes its own seed measure jitter, and not its luck.

No rerun can tell a pinned seed with jitter from honest noise, so this reads the source.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from jumar._kernel.ledger.records import Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Files, Task
from jumar._verdict.paired import PairedStats

_LITERAL = r"(?:0x[\da-f]+|\d[\d_]*)(?:u?l{0,2}|_?u\d+)(?![\w.])"
_SEEDERS = (
    r"\w*seed\w*|srand\w*|default_rng|RandomState|(?-i:Random)|PRNGKey|random\.key|PCG64\w*|MT19937\w*"
    r"|Philox|SFC64|NewSource"
)
_NAMES = r"(?:\w*_)?(?:seed|random_state)(?:_(?:value|val|num|number))?|\w*(?-i:Seed)"
_PIN = re.compile(
    rf"""\b(?:{_SEEDERS})(?:\ \w+)?\s*[({{]\s*{_LITERAL}            # seed(1), mt19937 g(1)
    | \b(?:{_NAMES})["']?\s*(?::\s*\w+\s*=|:=|<-|[=:])\s*{_LITERAL}  # SEED = 1, "seed": 1
    | (?:--|\#define\s+)[\w-]*seed[\s=]+{_LITERAL}                   # --seed 1
    | --[\w-]*seed["'].*\bdefault\s*=\s*{_LITERAL}                   # argparse's default
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Where nothing reads JUMAR_SEED, whatever is handed to one of these is as good as a literal.
_SEEDED = re.compile(
    r"(?<!def )\b(?:(?:manual_|set_|set_random_)?seed|seed_everything|srand|default_rng|RandomState"
    r"|Random|PRNGKey)\((?!\s*\))"
)
_ENTROPY = re.compile(r"None|NULL|time|clock|urandom|secrets|pid|uuid|random_device|entropy", re.I)
_COMMENT = re.compile(r"(?:^|\s)(?:#(?!define)|//).*")
_READS_SEED = re.compile(r"""(?:["'.:(]|\$[{(]?)JUMAR_SEED\b(?! \w)""")
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Pin:
    path: str
    line: int
    text: str
    seed: str
    """The part of the line that fixes the seed."""

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: `{self.text[:100]}`"


def unmeasured_luck(state: State, submission: Submitted, stats: PairedStats) -> str | None:
    """Why the verdict's reruns do not show the luck of a seed, if they do not."""
    task = replace(state.task, original=state.files(submission.against))
    for who, files, repeats in (
        ("submission", state.files(submission.candidate), stats.submission_repeats),
        ("original", task.original, stats.original_repeats),
    ):
        if pin := find_pin(task, files, repeats=repeats):
            return (
                f"The {who} fixes its seed ({pin}), so reruns cannot show its luck. Take the "
                'seed from the JUMAR_SEED variable there; or set noise = "reruns" if that seed '
                "does not affect the score."
            )
    return None


def seed_warning(state: State) -> str | None:
    """What preflight says of a seed whose luck the verdict will not be able to show."""
    if pin := find_pin(state.task, state.task.original, repeats=state.history.noise == 0):
        return (
            f"The original fixes its seed ({pin}), so the best possible verdict is `better_here`. "
            "Take the seed from the JUMAR_SEED variable there."
        )
    return None


def find_pin(task: Task, files: Files, *, repeats: bool) -> Pin | None:
    """The line that keeps this program from following `JUMAR_SEED`, if there is one.

    `repeats` says that its score was the same on every seed.
    """
    if task.noise == "reruns" or task.exact:
        return None
    own = list(pins(files))
    if not any(_READS_SEED.search(line) for _, _, line in _code({**task.program, **files})):
        seeded = (
            Pin(path, number, line.strip(), "")
            for path, number, line in _code({**files, **task.program})
            if _SEEDED.search(line) and not _ENTROPY.search(line)
        )
        return next(iter([*own, *pins(task.program), *seeded]), None)
    if repeats:
        return next(iter(own), None)
    # The program does follow the seed, so its old pins fix something else, such as a data split.
    # But a pin that the search added or changed may be the very luck that it was chosen for.
    old = Counter(pin.seed for pin in pins(task.original))
    added = Counter(pin.seed for pin in own) - old
    unchanged = {pin.text for pin in pins(task.original)}
    new = [pin for pin in own if pin.seed in added and not pin.text.startswith("def ")]
    return min(new, key=lambda pin: pin.text in unchanged, default=None)


def without_seeds(files: Files) -> list[tuple[str, str]]:
    """The lines of code, less those that only seed something, and with other seeds blanked."""
    lines = ((path, line.rstrip()) for path, _, line in _code(files))
    blanked = (
        (path, _PIN.sub("\0", line[:_LONGEST_LINE]) + line[_LONGEST_LINE:]) for path, line in lines
    )
    return [
        (path, line) for path, line in blanked if not re.fullmatch(r"\s*(?:[\w.]*\0\)?;?)?", line)
    ]


def pins(files: Files) -> Iterator[Pin]:
    for path, number, line in _code(files):
        if found := _PIN.search(line[:_LONGEST_LINE]):
            yield Pin(path, number, line.strip(), "".join(found[0].split()))


def _code(files: Files) -> Iterator[tuple[str, int, str]]:
    for path, text in files.items():
        for number, line in enumerate(text.split("\n"), 1):
            yield path, number, _COMMENT.sub("", line)
