"""`--candidate`: judging or applying any candidate of a search."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from jumar._judge.run import JudgeRun, JudgeSetup, Source, task_runs
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Judged
from jumar._kernel.ledger.state import identity
from jumar._project.config import BudgetTable, StrictModel, VerdictTable
from jumar._runs.create import NewRun
from jumar._runs.folder import RunFolder, find_run
from jumar._runs.options import RunOptions
from jumar._runs.parts import make_routes, with_address
from jumar._runs.run import opened
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import from_flags
from jumar._runs.task_run import TaskRun

_ALLOWED = {"budget.cost", "budget.time", "verdict.pairs"}


def find_search(run: str | None, root: Path) -> RunFolder:
    """The run whose candidates an id refers to. A run of `judge --candidate` stands for its search,
    unless it is named by its id."""
    named = find_run(run, root)
    latest = run is None or Path(run).resolve() == named.root
    return found[0] if latest and (found := behind(named)) else named


def behind(folder: RunFolder) -> tuple[RunFolder, int] | None:
    """For a run of `judge --candidate`, the search and the candidate, if that is still there."""
    with opened(folder, JudgeRun) as run:
        if run.stored_setup.kind != "judge" or not (source := run.setup.source):
            return None
        sides, search = _sides(run, 1), RunFolder(folder.path.with_name(source.run))
    if not search.ledger.exists():
        return None
    with opened(search, SearchRun) as other:
        there = source.candidate < len(other.state.proposals)
        same = there and _sides(other, source.candidate) == sides
    return (search, source.candidate) if same else None


def usable(run: TaskRun, candidate: int) -> int:
    """The candidate; or, for a duplicate, the first with those files."""
    state, name = run.state, run.folder.id
    if not 0 <= candidate < len(state.proposals):
        raise InputError(
            f"Run {name} has no candidate {candidate}. Its ids go up to {len(state.proposals) - 1}."
        )
    proposal = state.proposals[candidate]
    first = state.by_files.get(identity(proposal.files, proposal.modes))
    if first is None or proposal.rejected == "unusable":
        raise InputError(f"Candidate {candidate} of run {name} is unusable. {proposal.reason}")
    return first


def candidate_run(search: RunFolder, candidate: int, options: RunOptions, to: RunFolder) -> NewRun:
    """A judge run on the search's own snapshot, whatever has become of the user's files."""
    flags = {key: value for key, value in options.overrides.items() if value is not None}
    if flags.keys() - _ALLOWED:
        raise InputError(
            "A candidate is judged with its run's task, so of the task's flags only --pairs, "
            "--time and --cost can be given. To change more, apply it and run `jumar judge`."
        )
    with opened(search, SearchRun) as run:
        state = run.state
        if run.stored_setup.kind != "run" and candidate not in (e.trimmed for e in state.explained):
            raise InputError(f"Run {search.id} is no search. Name one: `jumar runs` lists them.")
        if (candidate := usable(run, candidate)) == 0:
            raise InputError("That candidate is the original, so there is no change to judge.")
        setup, version = run.setup, state.version(candidate)
    budget = from_flags(BudgetTable, _table("budget", setup.config.budget, flags))
    verdict = from_flags(VerdictTable, _table("verdict", setup.config.verdict, flags))
    config = setup.config.model_copy(update={"budget": budget, "verdict": verdict})
    settings, urls = options.settings, setup.model_urls
    if settings.model:
        settings = with_address(settings)
        urls = tuple(route.address.url for route in make_routes(config, settings))
    elif config.models:
        model = {key: getattr(setup.settings, key) for key in ("model", "base_url", "price")}
        settings = settings.model_copy(update=model)
    shutil.copytree(search.snapshot, to.snapshot, copy_function=_link_or_copy)
    source = Source(
        run=search.id, candidate=candidate, tried=len(state.by_files), verdicts=len(state.verdicts)
    )
    return NewRun(
        replace(state.task, pairs=verdict.pairs),
        JudgeSetup(
            **{key: getattr(setup, key) for key in ("layout", "sealed_hashes", "variables")},
            image=setup.image,
            by_function=setup.by_function,
            config=config,
            settings=settings,
            model_urls=urls,
            base=search.id,
            change=None,
            source=source,
        ),
        Limits(cost=budget.cost, time=budget.time),
        options.seed,
        [warning for warning in state.warnings.values() if warning.caveat],
        {f"Candidate {candidate} of run {search.id}": version},
    )


def verdict_on(run: TaskRun, candidate: int) -> tuple[Judged, RunFolder] | None:
    """The latest on this candidate, and the run that gave it: its own, or `judge --candidate`."""
    state, sides = run.state, _sides(run, candidate)
    found: list[tuple[float, Judged, TaskRun]] = [
        (at, verdict, run)
        for at, verdict in enumerate(state.verdicts)
        if verdict.candidate == candidate
    ]
    for other in task_runs(run.folder.root):
        source = other.setup.source if isinstance(other, JudgeRun) else None
        ours = source and source.run == run.folder.id and _sides(other, 1) == sides
        if source and ours and other.state.verdict:
            found.append((source.verdicts - 0.5, other.state.verdict, other))
    if not found:
        return None
    _, verdict, by = sorted(found, key=lambda one: one[0])[-1]
    # A later verdict may have had no model to review the code, so it cannot lift a doubt.
    doubts = [sign for _, one, _ in found if one.doubted for sign in one.audit]
    signs = tuple(dict.fromkeys([*verdict.audit, *doubts]))
    doubted = any(one.doubted for _, one, _ in found)
    return replace(verdict, audit=signs, doubted=doubted), by.folder


def _sides(run: TaskRun, candidate: int) -> list[object]:
    """A deleted run's id can be used again, so the id alone is not enough."""
    proposals = run.state.proposals
    return [identity(proposals[key].files, proposals[key].modes) for key in (0, candidate)]


def _table(name: str, old: StrictModel, flags: dict[str, Any]) -> dict[str, Any]:
    given = {key.partition(".")[2]: value for key, value in flags.items() if key.startswith(name)}
    return old.model_dump(exclude_none=True) | given


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
