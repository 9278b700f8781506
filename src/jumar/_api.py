"""The public functions."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

from jumar._explain import explain as explaining
from jumar._explain import recheck as rechecking
from jumar._explain.commits import commits_of
from jumar._handle import RunHandle
from jumar._judge import create as judging
from jumar._judge.candidates import behind, usable, verdict_on
from jumar._kernel.conversation import Effort
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.records import Record, Warned
from jumar._kernel.ledger.state import State
from jumar._kernel.search.interventions import Approve
from jumar._kernel.task import Direction
from jumar._kinds import any_kind, find, open_run, resume_any
from jumar._project.config import locate
from jumar._project.outputs import write_output
from jumar._report import exports, trackers
from jumar._report.page import page
from jumar._runs import improve as improving
from jumar._runs import search_run
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.options import Where
from jumar._runs.run import Callbacks, Run, opened, os_errors
from jumar._runs.task_run import TaskRun
from jumar._trials.functions import Evaluate, Functions
from jumar._verdict.attribution.explanation import Explanation, explained
from jumar._verdict.result import Check, Result, TextResult


def run(
    task: Where = ".",
    *,
    edit: str | Sequence[str] | None = None,
    eval: str | None = None,
    metric: str | None = None,
    pattern: str | None = None,
    metric_file: str | None = None,
    direction: Direction | None = None,
    timed: bool | None = None,
    test: str | None = None,
    build: str | None = None,
    container: str | None = None,
    require: str | Sequence[str] | None = None,
    track: str | Sequence[str] | None = None,
    protect: str | Sequence[str] | None = None,
    context: str | Sequence[str] | None = None,
    share: str | Sequence[str] | None = None,
    env: str | Sequence[str] | None = None,
    gpus: int | None = None,
    timeout: float | str | None = None,
    pairs: int | None = None,
    goal: str | None = None,
    agent: Where | None = None,
    agent_command: str | None = None,
    agent_env: Sequence[str] | None = None,
    agent_path: Sequence[Where] | None = None,
    control: Where | None = None,
    hint: str | None = None,
    approve: Approve | None = None,
    model: str | Sequence[str] | None = None,
    base_url: str | Sequence[str] | None = None,
    price: tuple[float, float] | str | Sequence[tuple[float, float] | str] | None = None,
    effort: Effort | Sequence[Effort] | None = None,
    max_tokens: int | None = None,
    trials: int | None = None,
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overlap: bool = True,
    fresh: bool = False,
    trim: bool = False,
    seed: int | None = None,
    sandbox: bool = True,
) -> Result:
    """Search for a better version of the task's editable files, and judge it.

    `task` is a folder or its `jumar.toml`. The other arguments are the flags of `jumar run`, and
    override that file. None of the task's files change until `apply`.

    `approve(idea, diff)`, if given, is asked before each new candidate runs.
    """
    return _finish(search_run.search, Callbacks(_log), **locals())


def improve(
    files: Mapping[str, str],
    evaluate: Evaluate,
    *,
    direction: Direction = "max",
    sealed: Evaluate | None = None,
    task: Where = "runs/",
    **keywords: Any,
) -> TextResult:
    """Search for better texts, such as a prompt or a configuration, and judge them.

    `evaluate(files, seed)` returns a number, or a dictionary with `score` and the other keys of a
    scorer's JSON. `sealed` is a function like it, on held-out data, for the verdict. Both run in
    this process, with no sandbox, so they must not execute the texts.

    The run is kept in the folder `task`. The other keywords are those of `run`.
    """
    callbacks = Callbacks(_log, functions=Functions(evaluate, sealed))
    keywords |= {"files": files, "task": task, "direction": direction}
    return cast(TextResult, _finish(improving.improve, callbacks, **keywords))


def check(
    task: Where = ".",
    *,
    edit: str | Sequence[str] | None = None,
    eval: str | None = None,
    metric: str | None = None,
    pattern: str | None = None,
    metric_file: str | None = None,
    direction: Direction | None = None,
    timed: bool | None = None,
    test: str | None = None,
    build: str | None = None,
    container: str | None = None,
    require: str | Sequence[str] | None = None,
    track: str | Sequence[str] | None = None,
    protect: str | Sequence[str] | None = None,
    context: str | Sequence[str] | None = None,
    share: str | Sequence[str] | None = None,
    env: str | Sequence[str] | None = None,
    gpus: int | None = None,
    timeout: float | str | None = None,
    pairs: int | None = None,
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
    return search_run.check(_log, **locals())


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
    evaluate: Evaluate | None = None,
    sealed: Evaluate | None = None,
) -> Result:
    """Carry on a run, by default the latest. A larger total budget extends a finished one.

    A run of `improve` needs its functions again, as `evaluate` and `sealed`.
    """
    keywords = {k: v for k, v in locals().items() if k not in ("evaluate", "sealed")}
    functions = Functions(evaluate, sealed) if evaluate else None
    return _finish(resume_any, Callbacks(_log, functions=functions), **keywords)


def start(
    command: Literal["run", "resume", "judge"], own: Mapping[str, Any] = {}, /, **keywords: Any
) -> RunHandle:
    """Begin a command, with its flags as keywords, and return at once. Not yet public.

    `own` are further fields of its `Callbacks`.
    """
    operations: dict[str, Any] = {
        "run": search_run.search,
        "resume": resume_any,
        "judge": judging.judge,
    }
    return RunHandle(lambda given: _finish(operations[command], replace(given, **own), **keywords))


def judge(base: str | None = None, change: str | None = None, **flags: Any) -> Result:
    """Judge a change that is already made. The keywords are the flags of `jumar judge`."""
    return _finish(judging.judge, Callbacks(_log), base=base, change=change, **flags)


def hint(text: str, run: Where | None = None, *, task: Where = ".") -> None:
    """Give the agent a hint. A search that is going on has it from its next step."""
    with open_run(run, task) as found:
        found.hint(text)


def runs(task: Where = ".") -> list[Result]:
    """The task's runs, oldest first. One that cannot be read is left out, with a warning."""
    results = []
    with os_errors():
        for folder in list_runs(locate(Path(task))[0]):
            try:
                results.append(_result(folder))
            except (JumarError, OSError) as error:
                logging.getLogger("jumar").warning("Run %s is left out. %s", folder.id, error)
    return results


def show(run: Where | None = None, *, task: Where = ".") -> Result:
    """A run as it stands, finished or not."""
    with open_run(run, task) as found:
        return found.result()


def diff(run: Where | None = None, *, task: Where = ".", candidate: int | None = None) -> str:
    """A patch from the original to a candidate: by default the submission, or the best so far."""
    with open_run(run, task, candidate) as found:
        return found.diff(candidate, as_patch=True)


def report(file: Where, run: Where | None = None, *, task: Where = ".") -> None:
    """Write a run to `file`: a Markdown summary (.md), its candidates (.csv), or one HTML page."""
    with open_run(run, task) as found:
        match Path(file).suffix.lower():
            case ".md":
                text = exports.markdown(found.result(), found.diff())
            case ".csv":
                tried = found.state.history.candidates.values()
                text = exports.table(found.result(), {one.id: one.metrics for one in tried})
            case ".html" | ".htm":
                text = page(found)
            case _:
                raise InputError(
                    f"Give the report a name that ends in .html, .md or .csv, not {file}."
                )
        write_output(Path(file), text.encode())


def export(
    tracker: Literal["mlflow", "wandb"],
    run: Where | None = None,
    *,
    task: Where = ".",
    project: str = "jumar",
) -> str:
    """Send a run to an experiment tracker, and return its id there."""
    with open_run(run, task) as found:
        return trackers.export(found, tracker, project)


@os_errors()
def apply(
    run: Where | None = None,
    *,
    task: Where = ".",
    candidate: int | None = None,
    trimmed: bool = False,
    force: bool = False,
    branch: str | None = None,
) -> list[Path]:
    """Write the submission, or another candidate, into the task's files. Returns those changed.

    Needs `force` unless its own verdict is `improved` or `better_here`, the audit does not doubt
    that, and the code around it is as it was judged. Edits made since the run began are never
    overwritten, even then. With `branch`, it is committed to that new git branch instead.
    `trimmed` takes only the parts that `explain` kept.
    """
    if trimmed:
        if candidate is not None:
            raise InputError("Give --candidate or --trimmed, not both.")
        return _apply_trimmed(explaining.find_change(run, task), branch, force=force)
    folder = find(run, task, candidate)
    if candidate in (None, 1) and (search := behind(folder)):
        with opened(folder, any_kind) as judged:
            _submission(judged)
        folder, candidate = search
    with opened(folder, any_kind) as found:
        if not isinstance(found, TaskRun):
            raise InputError(
                f"Run {found.folder.id} has no files of yours to change. Take up its result with: "
                f"{found.take_command()}"
            )
        candidate = _submission(found) if candidate is None else usable(found, candidate)
        verdict, by = verdict_on(found, candidate) or (None, folder)
        message = exports.commit_message(_result(by), found.called(candidate), verdict)
        return found.apply(candidate, verdict, message, branch, force=force)


def _apply_trimmed(folder: RunFolder, branch: str | None, *, force: bool) -> list[Path]:
    with opened(folder, explaining.with_a_change) as found:
        if not (parts := explained(found.state)):
            raise InputError(f"Nothing has been trimmed yet. First: jumar explain {folder.name}")
        candidate = parts.trimmed or parts.candidate
        if not parts.trimmed and not all(part.kept for part in parts.parts):
            raise InputError("No smaller change both runs and gains, so nothing was applied.")
        verdict, by = verdict_on(found, candidate) or (None, folder)
        message = exports.commit_message(_result(by), "trimmed change", verdict)
        steps = commits_of(found.state, parts, message)
        return found.apply(candidate, verdict, message, branch, force=force, steps=steps)


def explain(
    run: Where | None = None,
    *,
    task: Where = ".",
    trials: int | None = None,
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
) -> Explanation:
    """Measure what each part of a run's change is worth, and judge the parts that keep its gain."""
    return explaining.explain(Callbacks(_log), **locals())


def recheck(
    run: Where | None = None,
    *,
    task: Where = ".",
    cost: float | None = None,
    time: float | str | None = None,
    workers: int | None = None,
) -> Result:
    """Judge whether a run's applied change still helps, in the task's files as they are now."""
    return _finish(rechecking.recheck, Callbacks(_log), **locals())


def _submission(run: Run) -> int:
    if not (verdict := run.state.verdict):
        raise InputError(f"This run has no verdict yet. Finish it: jumar resume {run.folder.name}")
    return verdict.candidate


@os_errors()
def _finish(operation: Callable[..., RunFolder], callbacks: Callbacks, **keywords: Any) -> Result:
    hint, approve = keywords.pop("hint", None), keywords.pop("approve", None)
    return _result(operation(replace(callbacks, hint=hint, approve=approve), **keywords))


def _result(folder: RunFolder) -> Result:
    with opened(folder, any_kind) as found:
        return found.result()


def _log(state: State, record: Record) -> None:
    if isinstance(record, Warned):
        logging.getLogger("jumar").warning("%s", record.text)
