"""Which of a task's commands may start warm, and what the warm process imports for them."""

import re
import shlex
import sys
from collections.abc import Iterable

from jumar._sandbox.bytecode import imported_by
from jumar._sandbox.job import LIBRARIES, WarmStart
from jumar._trials.environment import TrialEnvironment
from jumar._trials.slots import is_timed

_SIDE_EFFECTS = "sklearn.experimental"
_LEAST_MEMORY = 1 << 30  # the warm process's pages count against a trial's limit
_PLAIN = re.compile(
    r"""python3?(?: +-u)? +((?:-m +[\w.]+|[\w./][\w./-]*\.py)(?: [\w ./=,:+@'"-]*)?)"""
)


def script_of(line: str) -> list[str] | None:
    """What follows `python`, if that is all that the shell would do with this line."""
    found = _PLAIN.fullmatch(line.strip())
    try:
        return shlex.split(found[1]) if found else None
    except ValueError:
        return None


def plan_warm_start(environment: TrialEnvironment, sources: Iterable[str]) -> WarmStart | None:
    """None if all must start cold: a fork would sway a time, or a second start be expensive."""
    config, python = environment.snapshot.config, environment.python
    if (
        sys.platform != "linux"
        or not python
        or not any(script_of(line or "") for line in (config.public.run, config.public.score))
        or config.gpus
        or config.models
        or (config.public.memory or _LEAST_MEMORY) < _LEAST_MEMORY
        or any(name.startswith(("PATH", "PYTHON")) for name in config.env)
        or is_timed(environment.snapshot)
    ):
        return None
    wanted = {*LIBRARIES} - {*config.conceal}
    modules = {name for name in imported_by(sources) if name.partition(".")[0] in wanted}
    passed = {*config.secrets}
    return WarmStart(
        python=str(python.executable),
        env={
            **{name: value for name, value in environment.variables.items() if name not in passed},
            **environment.python_path(None),
            "HOME": "/nonexistent",
            "PYTHONHASHSEED": "0",
        },
        modules=sorted(name for name in modules if not name.startswith(_SIDE_EFFECTS)),
        readable=environment.readable,
    )
