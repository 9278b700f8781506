"""Creating a run of any kind: its folder, its copies, and the first records of its ledger."""

import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import Ledger, digest
from jumar._kernel.ledger.records import Proposed, Record, Started, Warned
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Task, Version
from jumar._project.config import Config
from jumar._project.file_roles import survey
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import remove_tree
from jumar._runs.folder import RunFolder
from jumar._runs.images import image_of
from jumar._runs.parts import make_routes
from jumar._runs.run import Callbacks, Kind, Run, opened
from jumar._runs.settings import Placement, Settings, Setup, StoredSetup
from jumar._sandbox.toolchain import find_python, search_path
from jumar._secrets.commands import variables_for
from jumar._secrets.files import credentials_below, refuse_keys

MAX_AGENT_BYTES = 20 << 20


@dataclass(frozen=True)
class NewRun:
    task: Task
    setup: StoredSetup
    limits: Limits
    seed: int | None
    warnings: Sequence[Warned] = ()
    given: dict[str, Version] = field(default_factory=dict)
    """Candidates that it has from the start, by what to call them."""
    records: Sequence[Record] = ()
    """Work that it takes over from another run."""
    texts: Iterable[str] = ()
    """What those records name."""

    def write(self, file: Path) -> None:
        records, texts = [], list[str]()
        for number, (idea, one) in enumerate(self.given.items(), 1):
            texts += one.files.values()
            hashes = {path: digest(text) for path, text in one.files.items()}
            records.append(
                Proposed(candidate=number, parent=0, files=hashes, modes={**one.modes}, idea=idea)
            )
        setup, seed = self.setup.model_dump(mode="json"), seed_or_new(self.seed)
        started = Started(task=self.task, limits=self.limits, seed=seed, setup=setup)
        more = *records, *self.warnings, *self.records
        write_ledger(file, started, *more, texts=itertools.chain(texts, self.texts))


def create_run(
    root: Path, kind: Kind[Run], fill: Callable[[RunFolder], NewRun], callbacks: Callbacks
) -> RunFolder:
    """Create a run and take it to its end. One refused before it has spent anything is not kept."""
    folder, keep = RunFolder.create(root), False
    with folder.lock():
        try:
            (new := fill(folder)).write(folder.ledger)
            keep = True
            callbacks.began(folder)
            with opened(folder, kind, callbacks.watch) as run:
                for warning in new.warnings:
                    callbacks.watch(run.state, warning)
                try:
                    run.resume(new.limits, Placement(), callbacks)
                except InputError:
                    keep = bool(run.state.calls or run.state.search_trials or run.state.submission)
                    raise
        finally:
            if not keep:
                remove_tree(folder.path)
    return folder


def take_snapshot(folder: RunFolder, config: Config, source: Path | None = None) -> Snapshot:
    source = source or folder.root
    snapshot = Snapshot(source, folder.snapshot, config, survey(source, config))
    snapshot.take()
    return snapshot


def new_run_on(snapshot: Snapshot, settings: Settings, limits: Limits, seed: int | None) -> NewRun:
    config, task = snapshot.config, snapshot.task()
    refuse_keys(task.original, config.known_secrets())
    variables = {name: os.environ.get(name) for name in config.env if name not in config.secrets}
    setup = Setup(
        config=config,
        layout=snapshot.layout,
        settings=settings,
        sealed_hashes=snapshot.sealed_hashes(),
        model_urls=tuple(route.address.url for route in make_routes(config, settings)),
        variables=digest(json.dumps(variables, sort_keys=True)),
        image=image_of(snapshot),
    )
    return NewRun(task, setup, limits, seed)


def seed_or_new(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else seed


def write_ledger(file: Path, started: Started, *more: Record, texts: Iterable[str] = ()) -> None:
    draft = file.with_suffix(".draft")  # so that a ledger, once it is there, is a whole one
    for stale in file.parent.glob(f"{draft.name}*"):
        stale.unlink()
    with closing(Ledger(draft)) as ledger:
        State.begin(ledger, started, *more, texts=texts)
    draft.rename(file)


def prepare(root: Path, config: Config) -> None:
    """The user's own command, so it runs as they would run it: in their folder, unconfined."""
    if not config.prepare:
        return
    with tempfile.TemporaryDirectory() as links:
        path = search_path(find_python(root, config.python), [], root, Path(links))
        status = subprocess.call(
            config.prepare,
            shell=True,
            cwd=root,
            env={**os.environ, **variables_for(config.prepare, root), "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
        )
    if status != 0:
        raise InputError(
            f"`prepare` ({config.prepare}) exited with status {status}. Mend it first."
        )


def copy_agent(source: Path, target: Path, tasks: Sequence[Path] = ()) -> None:
    """The run keeps its own copy, so that it resumes with the agent that it began with."""
    if any(root.is_relative_to(source) for root in (target.parents[3], *tasks)):
        raise InputError(
            f"The agent's folder, {source}, holds the task, so the agent could read hidden files. "
            "Give the agent a folder of its own."
        )

    def ignored(folder: str, names: list[str]) -> list[str]:
        found = credentials_below(Path(folder), depth=0)
        return [
            "__pycache__",
            ".venv",
            *(path.name for path, kind in found if kind == "credential"),
        ]

    shutil.copytree(source, target, symlinks=True, ignore=ignored)
    if sum(file.lstat().st_size for file in target.rglob("*")) > MAX_AGENT_BYTES:
        raise InputError(f"The agent's folder, {source}, is over {MAX_AGENT_BYTES >> 20} MB.")
