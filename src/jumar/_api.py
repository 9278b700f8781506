"""The public functions. The command line calls the same ones."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from jumar import _kinds
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.records import Record, Warned
from jumar._kernel.ledger.state import State, Watch
from jumar._kernel.protocols import Effort
from jumar._kernel.search.interventions import Approve
from jumar._kernel.task import Direction
from jumar._project.apply import apply_files
from jumar._project.branch import commit_to_branch
from jumar._project.config import load_task, locate
from jumar._project.drift import drift, drift_in_head
from jumar._project.outputs import write_output
from jumar._report import exports
from jumar._report.page import page
from jumar._runs import run as _runs
from jumar._runs.folder import RunFolder, find_run, list_runs
from jumar._runs.settings import Placement, settings_from
from jumar._text import escape_controls, listed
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
        user = _runs.Callbacks(watcher.get(), hint, approve)
        return _result(_runs.start(root, config, settings, seed, user))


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
        return _runs.check(root, config, settings, seed, watcher.get())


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
        larger: dict[str, object] = {"trials": trials, "cost": cost, "time": time}
        _runs.resume(
            folder,
            larger,
            Placement(workers, ray),
            _runs.Callbacks(watcher.get(), hint, approve),
            _kinds.opened,
        )
        return _result(folder)


def hint(text: str, run: Where | None = None, *, task: Where = ".") -> None:
    """Give the agent a hint. A search that is going on has it from its next step."""
    with _os_errors(), _kinds.opened(_find(run, task)) as opened:
        opened.hint(text)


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
    with _os_errors(), _kinds.opened(_find(run, task)) as opened:
        return opened.diff(candidate)


def report(file: Where, run: Where | None = None, *, task: Where = ".") -> None:
    """Write a run to `file`: a Markdown summary (.md), its candidates (.csv), or one HTML page."""
    with _os_errors(), _kinds.opened(_find(run, task)) as opened:
        match Path(file).suffix.lower():
            case ".md":
                text = exports.markdown(opened.result(), opened.diff())
            case ".csv":
                text = exports.table(opened.result())
            case ".html" | ".htm":
                text = page(opened)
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
    with _os_errors(), _kinds.opened(_find(run, task)) as opened:
        state, folder, snapshot = opened.state, opened.folder, opened.snapshot
        if not (verdict := state.verdict):
            raise InputError(f"This run has no verdict yet. Finish it: jumar resume {folder.name}")
        if verdict.ruling not in ("improved", "better_here") and not force:
            raise InputError(
                f"The verdict is `{verdict.ruling}`, so nothing was applied. --force would."
            )
        wanted, earlier = state.version(verdict.candidate), [*map(state.version, state.submitted)]
        in_head = [] if branch is None else drift_in_head(snapshot, state.task)
        changed = {*drift(snapshot, state.task, earlier), *in_head}
        # A conflict in a file that is to be written is refused below, and `force` cannot help.
        files, original = wanted.files, state.task.original
        beside = sorted(path for path in changed if files.get(path) == original.get(path))
        if beside and not force:
            raise InputError(
                f"{listed(beside)} has changed since the run began, so the verdict is not about "
                "the code that you would get. Nothing was applied. To apply it anyway, give "
                "--force; `jumar judge` can then measure the two together."
            )
        if branch is None:
            return [folder.root / path for path in apply_files(snapshot, wanted, earlier)]
        message = exports.commit_message(opened.result())
        if unjudged := [path for path in beside if path in in_head]:
            message = (
                "Apply Jumar's submission to code that it was not judged with\n\n"
                f"The verdict of run {folder.id} does not cover this commit. These have changed "
                f"since: {escape_controls(listed(unjudged))}.\n"
            )
        return [folder.root / path for path in commit_to_branch(snapshot, wanted, branch, message)]


def _find(run: Where | None, task: Where) -> RunFolder:
    return find_run(None if run is None else os.fspath(run), locate(Path(task))[0])


def _result(folder: RunFolder) -> Result:
    with _kinds.opened(folder) as opened:
        return opened.result()


@contextmanager
def _os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JumarError(f"{error}.") from error
