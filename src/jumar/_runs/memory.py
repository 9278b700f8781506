"""What a new run is told of earlier ones on its task. Only their public trials are read."""

import csv
import json
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from jumar._kernel.errors import JumarError
from jumar._kernel.lab.history import Candidate
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Memory, Task
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash
from jumar._runs.folder import list_runs
from jumar._runs.run import opened, state_only
from jumar._runs.settings import Setup

_RUNS, _OF_A_KIND, _IDEA = 10, 20, 140
_RESULTS = "results.tsv"
_FATES = {"keep": "kept", "discard": "no better", "crash": "crashed"}


@dataclass(frozen=True)
class _Try:
    idea: str
    fate: str
    won: bool


def remember(snapshot: Snapshot, task: Task, variables: str) -> Memory:
    """`variables` is the hash of the new run's `env`."""
    tries, ours = [*_in_results(snapshot)], _yardstick(snapshot, task, variables)
    count = len(tries)
    best: tuple[float, dict[str, str | None]] = (0.0, {})
    for folder in list_runs(snapshot.root)[-_RUNS - 1 :]:
        with suppress(JumarError, OSError, ValueError), opened(folder, state_only) as state:
            if state.started.setup.get("kind", "run") != "run" or not _is_alike(state.task, task):
                continue
            setup = Setup.model_validate(state.started.setup)
            if state.task.exposed or setup.by_function:
                continue
            theirs = Snapshot(snapshot.root, folder.snapshot, setup.config, setup.layout)
            same = _yardstick(theirs, state.task, setup.variables) == ours
            measured = [one for one in state.history.in_order[1:] if state.trials.get(one.id)]
            count += len(measured)
            new = (one for one in measured if one.idea and one.tags.get("role") != "carry")
            tries += (_told(state, one, scores=same) for one in new)
            honest = (one for one in measured if one.ok and not one.audit)
            leader = max(honest, key=lambda one: one.gain or 0.0, default=None)
            if (
                leader
                and same
                and state.task.original == task.original
                and (leader.gain or 0) > best[0]
            ):
                best = (leader.gain or 0.0, state.changes(leader.id))
    latest = [*{one.idea: one for one in tries}.values()]
    kept = {
        one for won in (True, False) for one in [t for t in latest if t.won == won][-_OF_A_KIND:]
    }
    lines = (f"{one.idea} => {one.fate}" for one in latest if one in kept)
    return Memory(tuple(lines), best[1], count)


def _is_alike(theirs: Task, ours: Task) -> bool:
    return theirs.public == ours.public and bool(theirs.original.keys() & ours.original.keys())


def _yardstick(snapshot: Snapshot, task: Task, variables: str) -> str:
    """Equal for two runs whose public scores can be compared."""
    config, layout = snapshot.config, snapshot.layout
    entries = [e for e in layout.entries if e.role in ("frozen", "public_hidden", "both_hidden")]
    notes = (".md", ".rst", ".html", ".log", "jumar.toml", _RESULTS)
    files = {
        e.path: file_hash(snapshot.folder / e.path) if e.kind == "copy" else e.content or e.stamp
        for e in (*entries, *layout.shared)
        if e.kind != "folder" and not e.path.endswith(notes)
    }
    own = {} if task.evaluation == "scorer" else task.original  # which then holds the evaluation
    commands = config.public.run, config.public.score, config.build, config.pattern
    return digest(json.dumps([files, own, commands, variables], sort_keys=True))


def _told(state: State, candidate: Candidate, *, scores: bool) -> _Try:
    idea, before = (
        " ".join(candidate.idea.split())[:_IDEA],
        state.history.candidates[candidate.parent or 0].gain,
    )
    if candidate.gain is None or candidate.audit:
        return _Try(idea, "the audit doubted it" if candidate.audit else candidate.status, False)
    change, noise = candidate.gain - (before or 0.0), state.history.noise
    word = "no clear change" if abs(change) <= noise / 2 else "better" if change > 0 else "worse"
    score = f"{statistics.fmean(candidate.scores):.5g}, " * scores
    return _Try(idea, score + word, word == "better")


def _in_results(snapshot: Snapshot) -> Iterator[_Try]:
    """autoresearch's log. Its scores may be of another machine's, so they are left out."""
    if _RESULTS not in snapshot.layout.paths("frozen"):
        return
    secrets = snapshot.config.known_secrets()
    with (
        suppress(csv.Error, OSError),
        (snapshot.folder / _RESULTS).open(encoding="utf-8-sig", errors="replace") as file,
    ):
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            status, idea = (str(row.get(key) or "").strip() for key in ("status", "description"))
            if status in _FATES and idea:
                yield _Try(secrets.blank(idea)[:_IDEA], _FATES[status], status == "keep")
