"""The public functions. The command line calls the same ones."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.records import Record, Warned
from jumar._kernel.ledger.state import State, Watch
from jumar._kernel.protocols import Effort
from jumar._kernel.search.interventions import Approve
from jumar._kernel.task import Direction
from jumar._kinds import any_kind
from jumar._project.config import load_task, locate
from jumar._project.outputs import write_output
from jumar._report import exports
from jumar._report.page import page
from jumar._runs import run as runs_on_disk
from jumar._runs import search_run
from jumar._runs.folder import RunFolder, find_run, list_runs
from jumar._runs.run import Callbacks, opened
from jumar._runs.settings import Placement, settings_from
from jumar._runs.task_run import TaskRun
from jumar._verdict.result import Check, Result

Where = str | os.PathLike[str]


def _log(state: State, record: Record) -> None:
    if isinstance(record, Warned):
        logging.getLogger("jumar").warning("%s", record.text)


watcher: ContextVar[Watch] = ContextVar("watcher", default=_log)
"""Hears of each record as it is written. The command line puts its live view here."""


def run(
    task: Where = ".",
    *,
    edit: str | Sequence[str] | None = None,
    eval: str | None = None,
    metric: str | None = None,
    direction: Direction | None = None,
    goal: str | None = None,
    agent: Where | None = None,
    agent_command: str | None = None,
    agent_env: Sequence[str] | None = None,
    agent_path: Sequence[Where] | None = None,
    control: Where | None = None,
    hint: str | None = None,
    approve: Approve | None = None,
    model: str | None = None,
    base_url: str | None = None,
    price: tuple[float, float] | str | None = None,
    effort: Effort | None = None,
    max_tokens: int | None = None,
    trials: int | None = None,
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overlap: bool = True,
    seed: int | None = None,
    sandbox: bool = True,
) -> Result:
    """Search for a better version of the task's editable files, and judge it.

    `task` is a folder or its `jumar.toml`. The other arguments are the flags of `jumar run`, and
    override that file. None of the task's files change until `apply`.

    `approve(idea, diff)`, if given, is asked before each new candidate runs.
    """
    with _os_errors():
        settings = settings_from(
            agent=agent and os.fspath(agent),
            agent_command=agent_command,
            agent_env=agent_env,
            agent_path=agent_path and [os.path.abspath(os.path.expanduser(p)) for p in agent_path],
            control=control and os.fspath(control),
            approve=approve is not None,
            model=model,
            base_url=base_url,
            price=price,
            effort=effort,
            max_tokens=max_tokens,
            workers=workers,
            ray=ray or None,
            overlap=overlap,
            sandbox=sandbox,
        )
        root, config = load_task(task, edit, eval, metric, direction, goal, trials, cost, time)
        user = Callbacks(watcher.get(), hint, approve)
        return _result(search_run.start(root, config, settings, seed, user))


def check(
    task: Where = ".",
    *,
    edit: str | Sequence[str] | None = None,
    eval: str | None = None,
    metric: str | None = None,
    direction: Direction | None = None,
    model: str | None = None,
    base_url: str | None = None,
    price: tuple[float, float] | str | None = None,
    trials: int | None = None,
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
    seed: int | None = None,
    sandbox: bool = True,
) -> Check:
    """Preflight alone: measure the original and its noise, and see that a broken one fails."""
    with _os_errors():
        settings = settings_from(
            model=model, base_url=base_url, price=price, workers=workers, sandbox=sandbox
        )
        root, config = load_task(task, edit, eval, metric, direction, None, trials, cost, time)
        return search_run.check(root, config, settings, seed, watcher.get())


def resume(
    run: Where | None = None,
    *,
    task: Where = ".",
    trials: int | None = None,
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    hint: str | None = None,
    approve: Approve | None = None,
) -> Result:
    """Carry on a run, by default the latest. A larger total budget extends a finished one."""
    with _os_errors():
        folder = _find(run, task)
        user, placement = Callbacks(watcher.get(), hint, approve), Placement(workers, ray)
        runs_on_disk.resume(folder, any_kind, placement, user, trials=trials, cost=cost, time=time)
        return _result(folder)


def hint(text: str, run: Where | None = None, *, task: Where = ".") -> None:
    """Give the agent a hint. A search that is going on has it from its next step."""
    with _os_errors(), opened(_find(run, task), any_kind) as found:
        found.hint(text)


def runs(task: Where = ".") -> list[Result]:
    """The task's runs, oldest first. One that cannot be read is left out, with a warning."""
    results = []
    with _os_errors():
        for folder in list_runs(locate(Path(task))[0]):
            try:
                results.append(_result(folder))
            except (JumarError, OSError) as error:
                logging.getLogger("jumar").warning("Run %s is left out. %s", folder.id, error)
    return results


def show(run: Where | None = None, *, task: Where = ".") -> Result:
    """A run as it stands, finished or not."""
    with _os_errors():
        return _result(_find(run, task))


def diff(run: Where | None = None, *, task: Where = ".", candidate: int | None = None) -> str:
    """A patch from the original to a candidate: by default the submission, or the best so far."""
    with _os_errors(), opened(_find(run, task), any_kind) as found:
        return found.diff(candidate)


def report(file: Where, run: Where | None = None, *, task: Where = ".") -> None:
    """Write a run to `file`: a Markdown summary (.md), its candidates (.csv), or one HTML page."""
    with _os_errors(), opened(_find(run, task), any_kind) as found:
        match Path(file).suffix.lower():
            case ".md":
                text = exports.markdown(found.result(), found.diff())
            case ".csv":
                text = exports.table(found.result())
            case ".html" | ".htm":
                text = page(found)
            case _:
                raise InputError(
                    f"Give the report a name that ends in .html, .md or .csv, not {file}."
                )
        write_output(Path(file), text.encode())


def apply(
    run: Where | None = None, *, task: Where = ".", force: bool = False, branch: str | None = None
) -> list[Path]:
    """Write the submission into the task's files, and return those that changed.

    Needs `force` unless the verdict is `improved` or `better_here`, and the code around it is as
    it was judged. Edits made since the run began are never overwritten, even then. With `branch`,
    it is committed to that new git branch instead.
    """
    with _os_errors(), opened(_find(run, task), any_kind) as found:
        if not isinstance(found, TaskRun):
            raise InputError(
                f"Run {found.folder.id} has no files of yours to change. Take up its result with: "
                f"{found.take_command()}"
            )
        return found.apply(exports.commit_message(found.result()), branch, force=force)


def _find(run: Where | None, task: Where) -> RunFolder:
    return find_run(None if run is None else os.fspath(run), locate(Path(task))[0])


def _result(folder: RunFolder) -> Result:
    with opened(folder, any_kind) as found:
        return found.result()


@contextmanager
def _os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JumarError(f"{error}.") from error
