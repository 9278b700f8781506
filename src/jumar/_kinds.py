"""Opening a run of any kind."""

from collections.abc import Iterator
from contextlib import contextmanager

from jumar._evolve.run import EvolveRun
from jumar._judge.run import JudgeRun
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.state import Watch
from jumar._proxy.research.run import ResearchRun
from jumar._runs import run as _runs
from jumar._runs.folder import RunFolder

_KINDS: dict[str, type[_runs.Run]] = {
    "run": _runs.Run,
    "judge": JudgeRun,
    "evolve": EvolveRun,
    "research": ResearchRun,
}


@contextmanager
def opened(folder: RunFolder, watch: Watch = lambda state, record: None) -> Iterator[_runs.Run]:
    with _runs.opened(folder, watch) as run:
        if not (kind := _KINDS.get(run.stored_setup.kind)):
            raise InputError(f"{folder.path} was written by a later Jumar. Upgrade Jumar.")
        yield kind(folder, run.state)
