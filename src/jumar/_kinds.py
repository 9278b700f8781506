"""Opening a run of any kind."""

from jumar._evolve.run import EvolveRun
from jumar._judge.run import JudgeRun
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.state import State
from jumar._proxy.research.run import ResearchRun
from jumar._runs.folder import RunFolder
from jumar._runs.run import Kind, Run
from jumar._runs.search_run import SearchRun

_KINDS: dict[str, Kind[Run]] = {
    "run": SearchRun,
    "judge": JudgeRun,
    "evolve": EvolveRun,
    "research": ResearchRun,
}


def any_kind(folder: RunFolder, state: State) -> Run:
    if not (kind := _KINDS.get(state.started.setup.get("kind", "run"))):
        raise InputError(f"{folder.path} was written by a later Jumar. Upgrade Jumar.")
    return kind(folder, state)
