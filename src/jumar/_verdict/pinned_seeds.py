"""Pinned seeds. Reruns of a program that fixes its own seed measure jitter, and not its luck.

Trials redraw the seeds that Python fixes, and log those that they leave. This finds what is left:
in those logs, and in source that they cannot cover.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jumar._kernel.ledger.records import Measured, Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.seeds.calls import Seeding
from jumar._kernel.seeds.sites import only_data
from jumar._kernel.task import Files, Task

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
_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cu|h|hpp|rs|go|js|mjs|ts|java|jl|[rR]|rb|lua)")
_UNLOGGED = re.compile(
    r"""\b(?:import|from)\ (?:xgboost|lightgbm|catboost|numba|cupy|polars|mlx|paddle|pyspark)\b
    | \bpython[\d.]*\ +(?:-\w\ +)*-[a-z]*[IES]\b | \benv\ -i\b""",
    re.VERBOSE,
)
"""Libraries with generators of their own, and ways to start a Python without the hook."""
_ADVICE = (
    'Take that seed from the JUMAR_SEED variable; or set noise = "reruns" if it '
    "does not affect the score."
)
_ENOUGH_TRIALS = 3
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Pin:
    path: str
    line: int
    text: str
    seed: str = ""
    """The part of the line that fixes the seed, if that has a number."""

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: `{self.text[:100]}`"


def unmeasured_luck(state: State, submission: Submitted) -> str | None:
    """Why the verdict's reruns do not show the luck of a seed, if they do not."""
    for who, candidate in (("submission", submission.candidate), ("original", submission.against)):
        trials = [trial for trial in state.trials[candidate] if trial.phase == "verdict"]
        if pin := _not_redrawn(state, state.files(candidate), trials):
            return (
                f"The {who} fixes a seed that was not redrawn, {pin}, so reruns cannot show its "
                f"luck. {_ADVICE}"
            )
    return None


def seed_warning(state: State) -> str | None:
    """What preflight says of a seed whose luck the verdict will not be able to show."""
    trials = [t for t in state.trials[0] if (t.phase, t.split) == ("preflight", "public")]
    if pin := _not_redrawn(state, state.task.original, trials):
        return (
            f"The original fixes a seed that cannot be redrawn, {pin}, so the best possible "
            f"verdict is `better_here`. {_ADVICE}"
        )
    return None


def _not_redrawn(state: State, files: Files, trials: Sequence[Measured]) -> str | None:
    task = state.task
    if task.noise == "reruns" or task.exact:
        return None
    good = [*{trial.seed: trial for trial in trials if trial.status == "ok"}.values()]
    outcomes = [state.outcome(trial) for trial in good[:_ENOUGH_TRIALS]]
    logs = [outcome.seedings for outcome in outcomes if outcome.seeds is not None]
    for call in logs[0] if len(logs) > 1 else ():
        stays = not call.moved and all(call in log for log in logs)
        if stays and not only_data(call, task, files):
            return str(call)
    pin = find_pin(task, files, logs[0] if logs else None)
    return f"in {pin}" if pin else None


def find_pin(task: Task, files: Files, logged: Sequence[Seeding] | None = None) -> Pin | None:
    """A line that fixes a seed out of sight of the log. `logged` is None if there was no log."""
    sources = {**files, **{path: text for path, text in task.program.items() if path not in files}}
    code = list(_code(sources))
    following = [line for _, _, line in code if _READS_SEED.search(line)]
    found = [pin for pin in pins(sources) if not _is_default(pin, following)]
    if not following:
        seeded = (one for one in code if _SEEDED.search(one[2]) and not _ENTROPY.search(one[2]))
        found += [Pin(path, number, line.strip()) for path, number, line in seeded]
    if logged is None:
        return next(iter(found), None)
    # Where all seeding is logged, a number that is not in the log was never used as a seed.
    gaps = any(_UNLOGGED.search(line) for _, _, line in code)
    values = {str(call.value) for call in logged}
    for pin in found:
        unseen = pin.seed and re.findall(r"\d+", pin.seed.replace("_", ""))[-1] not in values
        if _NATIVE_SOURCE.fullmatch(pin.path) or (gaps and (unseen or not logged)):
            return pin
    return None


def _is_default(pin: Pin, following: Sequence[str]) -> bool:
    """Whether it sets a variable that another line then sets from JUMAR_SEED."""
    name = re.match(r"(\w+)(?::\w*)?=", pin.seed)
    again = (line for line in following if line.strip() != pin.text)
    return bool(name and any(re.search(rf"\b{name[1]}\s*=(?!=)", line) for line in again))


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
