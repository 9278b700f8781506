"""Improve code against a metric, and learn whether the gain is real.

The names in `__all__` are the whole public API. Every module in this package is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from jumar._api import (
        apply,
        check,
        diff,
        explain,
        export,
        hint,
        improve,
        judge,
        recheck,
        report,
        resume,
        run,
        runs,
        show,
    )
    from jumar._kernel.constants.knobs import Knob
    from jumar._kernel.errors import InputError, JumarError, LabError
    from jumar._kernel.lab.history import Candidate
    from jumar._kernel.lab.lab import Lab
    from jumar._verdict.attribution.explanation import Explanation
    from jumar._verdict.result import Check, Result

__all__ = [
    "Candidate",
    "Check",
    "Explanation",
    "InputError",
    "JumarError",
    "Knob",
    "Lab",
    "LabError",
    "Result",
    "apply",
    "check",
    "diff",
    "explain",
    "export",
    "hint",
    "improve",
    "judge",
    "recheck",
    "report",
    "resume",
    "run",
    "runs",
    "show",
]

# Loaded on first use, lightest first: agents, spawners and `jumar --help` all import this package.
_HOMES = ("_kernel.errors", "_kernel.lab.lab", "_kernel.constants.knobs", "_verdict.result", "_api")


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(_import_module(f"jumar.{home}"), name, None):
                return found
    raise AttributeError(f"module 'jumar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
