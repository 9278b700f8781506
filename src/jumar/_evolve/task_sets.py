"""Which tasks select, and which are held out. The two sets may share nothing."""

import filecmp
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from jumar._evolve.setup import EvolveOptions, TaskEntry
from jumar._kernel.errors import InputError
from jumar._project.config import FOLDER
from jumar._project.file_roles import TOO_SHORT_TO_TELL
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash
from jumar._project.suites import SuiteTask, members


def choose(
    root: Path, method: EvolveOptions
) -> tuple[list[tuple[TaskEntry, SuiteTask]], list[str]]:
    """The tasks, and a sentence for each reason why some are left out."""
    selection, held_out = members(method.selection), members(method.held_out)
    for ours in selection:
        for theirs in held_out:
            if ours.source == theirs.source:
                raise InputError(_overlap(f"{ours.name} is in both"))
            if ours.name == theirs.name:
                raise InputError(f"Two tasks are named {ours.name}. Rename one's folder.")
    chosen, absent = [], dict[str, list[str]]()
    for is_held_out, tasks in ((False, selection), (True, held_out)):
        for task in tasks:
            if why := _cannot_run(task, method):
                absent.setdefault(why, []).append(task.name)
            else:
                chosen.append((_entry(root, task, is_held_out), task))
    notes = [f"Left out: {' and '.join(names)}, {why}." for why, names in absent.items()]
    if len({entry.held_out for entry, _ in chosen}) < 2:
        raise InputError(f"Both sets need a task that can run. {' '.join(notes)}")
    return chosen, notes


def refuse_shared_data(selection: Sequence[Snapshot], held_out: Sequence[Snapshot]) -> None:
    """A copy under another name is no more held out than the task itself."""
    for ours in selection:
        for theirs in held_out:
            names = f"{ours.root.name} and {theirs.root.name}"
            if not theirs.layout.guarded and _program(ours) == _program(theirs):
                raise InputError(_overlap(f"{names} are the same program"))
            for sealed in _files(theirs, "sealed", "sealed_hidden", "both_hidden"):
                for file in _files(ours):
                    same_size = file.stat().st_size == sealed.stat().st_size
                    if same_size and filecmp.cmp(file, sealed, shallow=False):
                        raise InputError(_overlap(f"{names} both have the data in {sealed.name}"))


def refuse_ancestors_tasks(selected_on: Sequence[str], held_out: Sequence[Snapshot]) -> None:
    for task in held_out:
        if set(fingerprints(task)) & set(selected_on):
            raise InputError(_overlap(f"{task.root.name} selected the agent that --from names"))


def fingerprints(task: Snapshot) -> list[str]:
    """What it is known by in a later run."""
    files = _files(task, "sealed", "sealed_hidden", "both_hidden")
    return [task.root.name, *map(file_hash, files)]


def _overlap(how: str) -> str:
    return f"The selection and held-out sets overlap: {how}. A verdict would then prove nothing."


def _program(snapshot: Snapshot) -> object:
    task = snapshot.task()
    return task.original, task.program, snapshot.config.commands


def _files(snapshot: Snapshot, *roles: str) -> Iterator[Path]:
    for entry in snapshot.layout.entries:
        file = snapshot.source(entry)
        wanted = not roles or entry.role in roles
        if wanted and file.is_file() and file.stat().st_size > TOO_SHORT_TO_TELL:
            yield file


def _cannot_run(task: SuiteTask, method: EvolveOptions) -> str | None:
    if not method.settings.model and any(not entry.model for entry in task.config.models):
        return "whose candidates call a model, when none is named"
    return task.lacks and f'for want of {task.lacks}, which comes with Jumar\'s extra ".[bench]"'


def _entry(root: Path, task: SuiteTask, held_out: bool) -> TaskEntry:
    anchors, log = task.config.anchors, task.config.anchors.transform == "log"
    assert anchors.uninformative is not None and anchors.optimum is not None
    if not (task.config.sealed or task.config.exact or task.config.measures_speed):
        raise InputError(f"{task.name} has no [sealed] split, and a grade is made of those scores.")
    if task.config.network and task.config.secrets:
        raise InputError(
            f"The trials of {task.name} hold a key of their own, so a rewrite could win by "
            "spending more. Name their model in `models` instead."
        )
    if log and min(anchors.uninformative, anchors.optimum) <= 0:
        raise InputError(f'{task.name} has transform = "log", so its anchors must be above 0.')
    return TaskEntry(
        name=task.name,
        family=task.config.bench.family or task.name,
        root=os.path.relpath(task.folder(root / FOLDER), root),
        held_out=held_out,
        uninformative=None if math.isinf(anchors.uninformative) else anchors.uninformative,
        optimum=anchors.optimum,
        log=log,
    )
