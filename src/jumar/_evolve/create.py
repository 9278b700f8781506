"""Creating an evolve run."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._evolve.run import EvolveRun
from jumar._evolve.setup import EvolveOptions, EvolveSetup, TaskEntry, TaskFolder
from jumar._evolve.task import in_words, task_of
from jumar._evolve.task_sets import choose, fingerprints, refuse_ancestors_tasks, refuse_shared_data
from jumar._hosts.access import write_files
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Warned
from jumar._project.config import FILE_NAME, Config, load
from jumar._project.snapshot import Snapshot
from jumar._project.suites import SuiteTask
from jumar._project.workspace import occupied
from jumar._runs.budget import only_cost, require_prices, spends
from jumar._runs.create import NewRun, copy_agent, create_run, new_run_on, prepare, take_snapshot
from jumar._runs.folder import RunFolder, find_run
from jumar._runs.parts import find_agent
from jumar._runs.run import Callbacks, opened
from jumar._runs.settings import Settings
from jumar._secrets.files import refuse_keys
from jumar._secrets.text import Secrets
from jumar._text import count, dollars, duration
from jumar._trials.slots import cores

DEFAULT_TRIALS = 32


@dataclass(frozen=True)
class EvolveRequest:
    """Where the run is to live, and all that the user chose."""

    root: Path
    outer: Settings
    method: EvolveOptions
    limits: Limits
    seed: int | None


def start(request: EvolveRequest, user: Callbacks) -> RunFolder:
    root, outer, method = request.root, request.outer, request.method
    outer_agent = find_agent(outer.agent or "", outer)
    agent = None if method.branch else find_agent(method.settings.agent or "", method.settings)
    tasks, left_out = choose(root, method)
    entries = [entry for entry, _ in tasks]
    price = price_of_a_grade(request, entries)
    limits = _vetted_limits(request, tasks, price)

    def fill(folder: RunFolder) -> NewRun:
        roots = [TaskFolder.of(folder, entry).root for entry in entries]
        copy_agent(outer_agent, folder.agent, roots)
        if agent:
            copy_agent(agent, folder.snapshot, roots)
        else:
            export(*parse_branch(method.branch or "", root), folder.snapshot)
        # What a bundled task's candidates can read, its summaries could carry to the outer agent.
        packages = sorted({n for _, task in tasks if task.bundled for n in task.config.conceal})
        conceal = {task.name: packages if task.bundled else None for _, task in tasks}
        snapshots = {
            entry.name: _take(folder, entry, method, conceal[entry.name]) for entry in entries
        }
        selection, held_out = (
            [snapshots[e.name] for e in entries if e.held_out == side] for side in (False, True)
        )
        refuse_shared_data(selection, held_out)
        earlier = _selected_on(root, method.branch)
        refuse_ancestors_tasks(earlier, held_out)
        setup = EvolveSetup(
            settings=outer,
            sealed_hashes=[key for snapshot in held_out for key in snapshot.sealed_hashes()],
            method=method,
            tasks=entries,
            selected_on=sorted(
                {*earlier, *(mark for one in selection for mark in fingerprints(one))}
            ),
        )
        task = task_of(folder.snapshot, method, entries)
        refuse_keys(task.original, Secrets())
        warnings = [Warned(text=note, caveat=True) for note in left_out]
        warnings.append(Warned(text=f"{price} The whole run is capped at {in_words(limits)}."))
        return NewRun(task, setup, limits, request.seed, warnings)

    return create_run(root, EvolveRun, fill, user)


def price_of_a_grade(request: EvolveRequest, entries: list[TaskEntry]) -> str:
    method, each = request.method, request.method.limits
    tasks = sum(not entry.held_out for entry in entries)
    runs = tasks * method.seeds
    turns = math.ceil(runs / (request.outer.workers or cores()))
    most = [dollars(runs * each.cost)] if each.cost else []
    known = request.outer.workers or not request.outer.ray
    most += [duration(turns * each.time)] if each.time and known else []
    most += (
        [f"{duration(each.time)} for each turn of the cluster"] if each.time and not known else []
    )
    most += [f"{runs * (each.trials + 1):,} trials of the tasks"] if each.trials else []
    return (
        f"One grade is {count(runs, 'inner run')}: {count(tasks, 'task')} on "
        f"{count(method.seeds, 'seed')}, each with {in_words(each)}. That takes at most "
        f"{', '.join(most)}. A race may stop after one seed, or take three grades. One trial of "
        "`evolve` is one of those seeds."
    )


def parse_branch(text: str, root: Path) -> tuple[RunFolder, int | None]:
    """RUN, or RUN:CANDIDATE."""
    run, _, candidate = text.rpartition(":")
    if run and candidate.isdecimal():
        return find_run(run, root), int(candidate)
    return find_run(text, root), None


def export(folder: RunFolder, candidate: int | None, target: Path) -> int:
    """Write a candidate, by default the incumbent, as an agent's folder. Returns its id."""
    with opened(folder, EvolveRun) as run:
        state = run.state
        if run.stored_setup.kind != "evolve":
            raise InputError(f"Run {folder.id} did not evolve an agent. Name one that did.")
        candidate = state.history.best.id if candidate is None else candidate
        if not 0 <= candidate < len(state.proposals) or not state.proposals[candidate].files:
            raise InputError(f"Run {folder.id} has no candidate {candidate} with files.")
        if occupied(target):
            raise InputError(f"{target} is in the way. Name a folder that is new or empty.")
        shutil.copytree(folder.snapshot, target, symlinks=True, dirs_exist_ok=True)
        write_files(target, state.files(candidate))
    return candidate


def _vetted_limits(
    request: EvolveRequest, tasks: list[tuple[TaskEntry, SuiteTask]], price: str
) -> Limits:
    """Also checks each model's key and price, before anything is spent."""
    method, limits = request.method, request.limits
    inner, capped = method.settings, method.limits.cost is not None
    try:
        require_prices(inner, [], method.limits)
    except InputError as error:
        own = inner.model != request.outer.model
        raise InputError(
            str(error).replace("--price", "--inner-price" if own else "--price")
        ) from None
    require_prices(request.outer, [], limits)
    for _, task in tasks:
        require_prices(inner, [task.config], method.limits)
        if task.config.models and not capped:
            raise InputError(f"The trials of {task.name} call a model, so give an --inner-cost.")
    if limits == Limits() and (capped or request.outer.model):
        raise InputError(f"{price} Cap the whole run with --cost, --time or --trials.")
    return or_default(request, [task.config for _, task in tasks])


def or_default(request: EvolveRequest, tasks: Sequence[Config]) -> Limits:
    """With the default cap on trials, if nothing else would end the run."""
    limits = request.limits
    paid = limits.cost and (spends(request.outer) or spends(request.method.settings, tasks))
    return replace(limits, trials=DEFAULT_TRIALS) if only_cost(limits) and not paid else limits


def _selected_on(root: Path, branch: str | None) -> list[str]:
    if not branch:
        return []
    with opened(parse_branch(branch, root)[0], EvolveRun) as run:
        return run.evolution.selected_on


def _take(
    run: RunFolder, entry: TaskEntry, method: EvolveOptions, conceal: list[str] | None
) -> Snapshot:
    folder = TaskFolder.of(run, entry)
    prepare(folder.root, config := load(folder.root / FILE_NAME, {"conceal": conceal}))
    folder.path.mkdir(parents=True)
    snapshot = take_snapshot(folder, config)
    new_run_on(snapshot, method.settings, Limits(), 0).write(folder.ledger)
    return snapshot
