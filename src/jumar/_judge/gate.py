"""What `judge --fail-if-worse` does otherwise than `judge`, before its verdict."""

import re
from pathlib import PurePosixPath

from pydantic import Field

from jumar._judge.touched import is_code
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BrokenPasses, InputError
from jumar._kernel.preflight import Plan, preflight, try_once
from jumar._kernel.protocols import Outcome
from jumar._kernel.trials import Trials
from jumar._project.config import Config, StrictModel
from jumar._text import listed

_INTERPRETED = (".py", ".ipynb", ".sh", ".bash", ".js", ".mjs", ".cjs", ".jl", ".r", ".rb", ".lua")
_COMPILES = re.compile(
    r"(?<![\w.-])(?:c?make|ninja|cargo|go|g?cc|[gc]\+\+|clang|nvcc|zig|javac)(?!\w)"
)


class Gate(StrictModel):
    tolerance: float | None = None
    unmeasured: str | None = None
    """Why the change cannot move the metric, if it cannot."""
    tests: dict[str, str] = Field(default_factory=dict)
    """The hash of each test file that the change touches."""


def tolerance_of(text: str | None) -> float | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,6}(?:\.\d*)?|\.\d+)\s*%\s*|\s*0\s*", text)):
        raise InputError(
            f"--tolerance takes a percentage with its sign, such as 10%, not {text!r}."
        )
    return float(found[1] or 0) / 100


def gate_preflight(
    gate: Gate, config: Config, trials: Trials, budget: Budget, limits: Limits, plan: Plan
) -> None:
    """A change may well touch code that the benchmark does not run. But if the benchmark seems to
    run another copy of that code, every change would pass."""
    if gate.unmeasured:
        return try_once(trials, budget)
    try:
        return preflight(trials, budget, limits, plan)
    except BrokenPasses as passes:
        paths = [*trials.state.task.original]
        if cause := trials.measure.explain(Outcome(status="untested")):
            raise BrokenPasses(
                f"{passes} {cause}" if cause not in str(passes) else passes
            ) from None
        compiled = [
            p for p in paths if is_code(p) and PurePosixPath(p.lower()).suffix not in _INTERPRETED
        ]
        if compiled and not (config.build or _COMPILES.search(config.public.run)):
            raise BrokenPasses(
                f"The command does not compile {listed(compiled)}, so it would time an old build. "
                'Give the command that does, as in --build "make".'
            ) from None
    unused = f"The command works even with nonsense in {listed(paths)}, so it may not run them."
    return trials.state.warn(unused, caveat=True)
