"""Opening and resuming a run of any kind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jumar._evolve.run import EvolveRun
from jumar._judge.candidates import find_search
from jumar._judge.run import JudgeRun
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.state import State
from jumar._project.config import locate
from jumar._proxy.research.run import ResearchRun
from jumar._runs.folder import RunFolder, find_run
from jumar._runs.options import Where
from jumar._runs.run import Callbacks, Kind, Run, opened, os_errors, resume
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement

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


def find(run: Where | None, task: Where = ".", candidate: int | None = None) -> RunFolder:
    finder = find_run if candidate is None else find_search
    return finder(None if run is None else os.fspath(run), locate(Path(task))[0])


@contextmanager
def open_run(run: Where | None, task: Where = ".", candidate: int | None = None) -> Iterator[Run]:
    with os_errors(), opened(find(run, task, candidate), any_kind) as found:
        yield found


@os_errors()
def resume_any(callbacks: Callbacks, run: Where | None = None, **keywords: Any) -> RunFolder:
    folder = find(run, keywords.pop("task", "."))
    placement = Placement(keywords.pop("workers", None), keywords.pop("ray", None))
    resume(folder, any_kind, placement, callbacks, **keywords)
    return folder
