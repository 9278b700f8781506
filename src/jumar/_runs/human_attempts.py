"""People's attempts at a task. They are kept beside its runs, and go into each that compares."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from jumar._files import write_atomically
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.records import Attempt
from jumar._project.config import FOLDER
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash

FORMAT = 1


def leave_attempt(snapshot: Snapshot, attempt: Attempt) -> None:
    _folder(snapshot).mkdir(exist_ok=True)
    stored = {"format": FORMAT, "task": task_hash(snapshot), **asdict(attempt)}
    write_atomically(_folder(snapshot) / f"{attempt.run}.json", json.dumps(stored))


def attempts_at(snapshot: Snapshot) -> list[Attempt]:
    files, found = sorted(_folder(snapshot).glob("*.json")), []
    task = task_hash(snapshot) if files else None
    for file in files:
        with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged one costs no verdict
            if (stored := json.loads(file.read_text()))["task"] == task:
                found.append(TypeAdapter(Attempt).validate_python(stored))
    return found


def _folder(snapshot: Snapshot) -> Path:
    return snapshot.root / FOLDER / "attempts"


def task_hash(snapshot: Snapshot) -> str:
    """Two gains compare only if they are over the same original, data and scorer."""
    task, layout, commands = snapshot.task(), snapshot.layout, snapshot.config.commands
    original = {path: task.original[path] for path in layout.paths("editable")}
    others = layout.paths("frozen", "changed")
    used = {*layout.guarded, *snapshot.named_by(others, *commands, *original.values())}
    files = {
        e.path: file_hash(snapshot.source(e)) if e.kind == "copy" else e.content or e.stamp
        for e in layout.entries
        if e.path in used
    }
    same = [original, vars(task.final), task.aggregate, commands, files]
    return digest(json.dumps(same, sort_keys=True))
