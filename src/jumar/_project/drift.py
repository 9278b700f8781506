"""Code that is no longer as a run found it. A submission was not judged together with that."""

from collections.abc import Sequence
from contextlib import suppress

from jumar._kernel.errors import InputError
from jumar._kernel.task import Task, Version
from jumar._project.file_roles import survey
from jumar._project.git import Revision, untracked
from jumar._project.snapshot import Snapshot


def drift(snapshot: Snapshot, task: Task, submissions: Sequence[Version]) -> list[str]:
    """In the working tree: editable files, new ones too, and the source that runs with them."""
    paths, applied = _code(snapshot, task), [snapshot.encode(one.files) for one in submissions]
    with suppress(InputError):  # a file that the task names is gone
        paths |= {*filter(task.may_write, survey(snapshot.root, snapshot.config).paths("editable"))}
    found = []
    for path in sorted(paths):
        file = snapshot.root / path
        known = [snapshot.original(path)]
        known += [files.get(path) for files in applied if path in files or path in task.original]
        if (file.read_bytes() if file.is_file() else None) not in known:
            found.append(path)
    return found


def drift_in_head(snapshot: Snapshot, task: Task) -> list[str]:
    """The same for the commit that a branch starts from. What git ignores is no part of it."""
    head = Revision.named(snapshot.root, "HEAD")
    paths = {*_code(snapshot, task), *filter(task.may_write, head.modes)}
    kept = {*head.modes, *head.differences(None), *untracked(snapshot.root)}
    return [p for p in sorted(paths & kept) if _lines(head.read(p)) != _lines(snapshot.original(p))]


def _code(snapshot: Snapshot, task: Task) -> set[str]:
    config = snapshot.config
    commands = (config.build or "", config.public.run, config.split("sealed").run)
    masked = {entry.path for entry in snapshot.layout.entries if entry.keys}
    return {*task.original, *snapshot.reached_from(*commands, *task.original.values())} - masked


def _lines(data: bytes | None) -> list[bytes] | None:
    """git may check a file out with other line ends than it was written with."""
    return None if data is None else data.splitlines()
