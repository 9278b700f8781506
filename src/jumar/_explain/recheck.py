"""`jumar recheck`: the user's files as they are, against themselves without an applied change."""

from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from jumar._explain.explain import aside, find_change, with_a_change
from jumar._judge.create import create_judged
from jumar._judge.run import JudgeSetup
from jumar._kernel.budget import Limits
from jumar._kernel.edits.merging import carried
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Warned
from jumar._kernel.task import Files, Version
from jumar._project.config import FILE_NAME, Config, load
from jumar._project.file_roles import FileEntry, Role
from jumar._project.git import Revision
from jumar._project.line_endings import read_text
from jumar._project.snapshot import Snapshot
from jumar._runs.create import NewRun, new_run_on, prepare, take_snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.options import Where
from jumar._runs.run import Callbacks, opened, os_errors, state_only
from jumar._runs.settings import limits_from
from jumar._runs.task_run import TaskRun
from jumar._text import listed
from jumar._verdict.attribution.explanation import explained


@os_errors()
def recheck(
    callbacks: Callbacks, run: Where | None = None, task: Where = ".", **flags: Any
) -> RunFolder:
    folder = find_change(run, task)
    with opened(folder, state_only) as state:
        if source := state.started.setup.get("rechecks"):
            folder = RunFolder(folder.path.with_name(source))
    with opened(folder, with_a_change) as found:
        now, without = _taken_out(found)
        config, workers = _config(found), flags.pop("workers", None)
        limits = limits_from(Limits(cost=config.budget.cost, time=config.budget.time), **flags)
        settings = found.setup.settings.model_copy(update={"workers": workers, "trim": False})
        prepare(folder.root, config)

    def fill(to: RunFolder) -> NewRun:
        base = _without(take_snapshot(to, config), without)
        new = new_run_on(base, settings, limits, None)
        files = {p: text for p, text in {**new.task.original, **now}.items() if text is not None}
        own = {"kind": "judge", "base": _revision(folder), "rechecks": folder.id, "change": None}
        said = (
            f"The original here is your code as it is now, without the change of run {folder.id}."
        )
        return replace(
            new,
            task=replace(new.task, exposed=found.state.task.exposed),
            setup=JudgeSetup(**{**dict(new.setup), **own}),
            warnings=[Warned(text=said, caveat=True)],
            given={f"The change of run {folder.id}": Version(files)},
        )

    return create_judged(folder.root, fill, aside(callbacks), fresh=False)


def _taken_out(run: TaskRun) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """The files that the change touches: as they are now, and as they would be without it."""
    state, root, known = run.state, run.folder.root, explained(run.state)
    conflicts: list[str] = []
    for candidate in filter(None, [state.shown, known.trimmed if known else None]):
        touched, files = state.changes(candidate), state.files(candidate)
        now: Files = {p: read_text(root / p, p) for p in touched if (root / p).is_file()}
        sides = (files, state.task.original, now)
        undo = {
            path: carried(*({path: side[path]} if path in side else {} for side in sides))
            for path in touched
        }
        if not (conflicts := [path for path, changes in undo.items() if changes is None]):
            undone = {p: text for one in undo.values() if one for p, text in one.items()}
            if undone := {p: text for p, text in undone.items() if text != now.get(p)}:
                return {path: now.get(path) for path in undone}, undone
            raise InputError(f"Your files do not have the change of run {run.folder.id}.")
    raise InputError(
        f"The change of run {run.folder.id} cannot be taken out cleanly, as its lines in "
        f"{listed(conflicts)} have changed since. Take it out by hand on a branch, and give that "
        "branch to `jumar judge` as the base."
    )


def _config(run: TaskRun) -> Config:
    """The run's own, with its flags, unless the task's file has been edited since."""
    now, then = (folder / FILE_NAME for folder in (run.folder.root, run.folder.snapshot))
    edited = now.is_file() and not (then.is_file() and then.read_bytes() == now.read_bytes())
    return load(now, {"edit": run.setup.config.edit}) if edited else run.setup.config


def _without(snapshot: Snapshot, changes: dict[str, str | None]) -> Snapshot:
    entries = {entry.path: entry for entry in snapshot.layout.entries}
    data = snapshot.encode({path: text for path, text in changes.items() if text is not None})
    for path in changes:
        file, old = snapshot.folder / path, entries.pop(path, None)
        mode = file.stat().st_mode if file.exists() else 0o644
        file.unlink(missing_ok=True)  # it may be a hard link to another run's
        if path in data:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data[path])
            file.chmod(mode)
            for above in map(str, PurePosixPath(path).parents[:-1]):
                entries.setdefault(above, FileEntry(above, "folder"))
            role: Role = "changed" if old and old.role == "frozen" else "editable"
            entries[path] = FileEntry(path, "copy", role)
    ordered = sorted(entries.values(), key=lambda entry: entry.path.split("/"))
    return replace(snapshot, layout=replace(snapshot.layout, entries=tuple(ordered)))


def _revision(folder: RunFolder) -> str:
    with suppress(InputError):
        head = Revision.named(folder.root, "HEAD")
        return head.commit[:10] + " with uncommitted changes" * bool(head.differences(None))
    return "the working tree"
