"""People's attempts at a task. They are kept beside its runs, and go into each that compares."""

import json
from dataclasses import asdict

from pydantic import TypeAdapter

from jumar._kernel.ledger import digest
from jumar._kernel.records import Attempt
from jumar._kernel.state import State
from jumar._project.store import FOLDER, RunFolder

FORMAT = 1


def leave_attempt(folder: RunFolder, state: State, attempt: Attempt) -> None:
    draft = folder.root / FOLDER / "attempts" / f"{folder.id}.draft"
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(json.dumps({"format": FORMAT, "task": _task(state), **asdict(attempt)}))
    draft.replace(draft.with_suffix(".json"))


def compare_with_people(folder: RunFolder, state: State) -> None:
    if state.started.setup.get("kind", "run") != "run":
        return
    for file in sorted((folder.root / FOLDER / "attempts").glob("*.json")):
        fields = json.loads(file.read_text())
        attempt = TypeAdapter(Attempt).validate_python(fields)
        if fields["task"] == _task(state) and attempt not in state.attempts:
            state.record(attempt)


def _task(state: State) -> str:
    """Two gains compare only if they are over the same original, measured in the same way."""
    task = state.task
    same = [task.original, task.program, vars(task.final), state.started.setup["sealed_hashes"]]
    return digest(json.dumps(same, sort_keys=True))
