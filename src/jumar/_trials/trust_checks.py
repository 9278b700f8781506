"""How far this task's trials can be trusted, on this system."""

import re
from collections.abc import Iterator

from jumar._kernel.errors import InputError
from jumar._kernel.protocols import Meter
from jumar._project.snapshot import Snapshot
from jumar._trials.commands import Slot
from jumar._trials.seal import check_seal

_RUNS_WHAT_IT_LOADS = re.compile(
    r"\b(?:pickle|dill|cloudpickle|joblib)\.loads?\(|read_pickle\(|allow_pickle\s*=\s*True"
    r"|weights_only\s*=\s*False|(?<![\w.])exec\(|exec_module\(|run_path\("
)


def verify(slot: Slot, meter: Meter) -> list[str]:
    """Raises `InputError` if trials could not be trusted. Returns caveats for the verdict."""
    return [*_about_the_scorer(slot.environment.snapshot), *_about_the_sandbox(slot, meter)]


def _about_the_scorer(snapshot: Snapshot) -> Iterator[str]:
    score = snapshot.config.split("sealed").score
    if not score:
        yield (
            "The score comes from a process that ran candidate code, which could have printed any "
            "number. Read the diff, or add a separate `score` command."
        )
        return
    for path, text in snapshot.reached_from(score).items():
        if found := _RUNS_WHAT_IT_LOADS.search(text):
            yield (
                f"The scorer has `{found[0]}` in {path}. If that loads a candidate's output, "
                "it runs candidate code, which could have printed the score. Exchange plain data."
            )
            return


def _about_the_sandbox(slot: Slot, meter: Meter) -> Iterator[str]:
    config = slot.environment.snapshot.config
    if not slot.runner.confines:
        yield (
            "The sandbox was off (--no-sandbox): candidates and the agent could read hidden "
            "and sealed files, change the scorer, and reach the network."
        )
        return
    system = slot.runner.support
    if system.problem:
        raise InputError(
            f"This system cannot confine a process: {system.problem}. The sandbox needs Linux 5.13 "
            "or later with Landlock, or macOS. --no-sandbox goes on without it, and says so in "
            "the verdict."
        )
    if slot.gateway and not system.ports and not config.network:
        raise InputError(
            "This kernel cannot open the gateway's port alone; that needs Linux 6.7. To let trials "
            "reach `models` here, open the whole network to them: network = true"
        )
    check_seal(slot, meter)
    if config.network:
        yield "Trials could use the network (network = true)."
    linked = (
        path for path in slot.environment.guarded if path.exists() and path.stat().st_nlink > 1
    )
    if config.share and (path := next(linked, None)):
        yield f"{path.name} has another hard link. In a share, candidates could read that."
