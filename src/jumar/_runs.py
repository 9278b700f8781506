"""The life of a run on disk: starting it, carrying it on, and reading it."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError, ItemMismatch, JumarError
from jumar._kernel.ledger import Ledger
from jumar._kernel.records import Record, Started, Submitted
from jumar._kernel.result import Check, Result, check_of, result_of
from jumar._kernel.state import State, Watch
from jumar._kernel.words import dollars
from jumar._models.address import Address
from jumar._project.config import Config
from jumar._project.layout import PRIVATE, survey
from jumar._project.snapshot import Snapshot
from jumar._project.store import RunFolder
from jumar._project.workspace import remove_tree
from jumar._sandbox.toolchain import find_python, search_path
from jumar._settings import Settings, Setup, limits_from, settings_from
from jumar._wiring import find_agent, make_model, make_routes, parts_of

DEFAULT_TRIALS, DEFAULT_COST = 30, 2.0
MAX_AGENT_BYTES = 20 << 20


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the run that it stopped."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    state: State

    @property
    def setup(self) -> Setup:
        return Setup.model_validate(self.state.started.setup)

    @property
    def snapshot(self) -> Snapshot:
        setup = self.setup
        return Snapshot(self.folder.root, self.folder.snapshot, setup.config, setup.layout)

    def result(self) -> Result:
        sandboxed = self.state.started.setup["settings"]["sandbox"]
        return result_of(self.state, self.folder.id, sandboxed=sandboxed)

    def story(self, candidate: int) -> dict[str, Any]:
        """How one candidate came about, and how it fared on the public split."""
        state, read = self.state, self.state.ledger.get
        if candidate not in state.history.candidates:
            raise InputError(f"Run {self.folder.id} has no candidate {candidate}.")
        known, at = state.history.candidates[candidate], state.proposals[candidate].origin
        asked = [
            c for c in state.calls if at and c.origin and c.origin[0] == at[0] and c.origin < at
        ]
        replies = [(call, state.bills.get(call.call)) for call in asked]
        return {
            **{key: getattr(known, key) for key in ("id", "parent", "status", "reason", "scores")},
            **{key: getattr(known, key) for key in ("idea", "feedback", "log")},
            "calls": [
                {"prompt": read(call.prompt), "reply": read(bill.reply), "cost": bill.cost}
                for call, bill in replies
                if bill and bill.reply
            ],
        }


@contextmanager
def opened(folder: RunFolder, watch: Watch = lambda state, record: None) -> Iterator[Run]:
    with closing(Ledger(folder.ledger)) as ledger:
        yield Run(folder, State(ledger, watch))


def start(
    root: Path, config: Config, settings: Settings, seed: int | None, watch: Watch
) -> RunFolder:
    """Create a run and take it to its verdict. One refused before it spent anything is not kept."""
    agent = find_agent(settings)
    if (settings.base_url or settings.price) and not (settings.model or config.models):
        raise InputError("--base-url and --price are for a model. Name one with --model.")
    if settings.model and not (address := Address.parse(settings.model, settings.base_url)).at_home:
        # It may have come from a variable, which need not be set when the run is resumed.
        settings = settings.model_copy(update={"base_url": address.url})
    limits, notice = _limits(config, settings)
    _prepare(root, config)
    folder = RunFolder.create(root)
    with folder.lock():
        try:
            _copy_agent(agent, folder.agent)
            _begin(folder, config, settings, limits, seed)
        except BaseException:
            remove_tree(folder.path)
            raise
        with opened(folder, _marking_looks(folder, watch)) as run:
            try:
                if notice:
                    run.state.warn(notice)
                _carry_on(run, limits, run.setup)
            except InputError:
                if not run.state.calls and not run.state.search_trials:
                    remove_tree(folder.path)
                raise
    return folder


def resume(folder: RunFolder, larger: dict[str, object], workers: int | None, watch: Watch) -> None:
    with folder.lock(), opened(folder, _marking_looks(folder, watch)) as run:
        limits, setup = limits_from(run.state.limits, **larger), run.setup
        if run.state.finished and limits == run.state.limits:
            return
        settings = settings_from(
            **{**dict(setup.settings), "workers": workers or setup.settings.workers}
        )
        _carry_on(run, limits, setup.model_copy(update={"settings": settings}))


def check(root: Path, config: Config, settings: Settings, seed: int | None, watch: Watch) -> Check:
    """Preflight, in a run folder that is then thrown away."""
    limits, notice = _limits(config, settings)
    _prepare(root, config)
    folder = RunFolder.create(root, "checks")
    try:
        _begin(folder, config, settings, limits, seed)
        with (
            opened(folder, watch) as run,
            parts_of(folder, run.setup, run.state.task, capped=limits.cost is not None) as parts,
        ):
            if notice:
                run.state.warn(notice)
            loop.check(run.state, parts.measure, limits)
            return check_of(run.state)
    finally:
        remove_tree(folder.path)


def _carry_on(run: Run, limits: Limits, setup: Setup) -> None:
    try:
        with parts_of(run.folder, setup, run.state.task, capped=limits.cost is not None) as parts:
            loop.run(run.state, parts, limits)
    except KeyboardInterrupt:
        raise Interrupted(run.folder) from None
    except (InputError, ItemMismatch):
        raise
    except (JumarError, OSError) as error:
        kept = f"Finished work is kept: mend the cause, then `jumar resume {run.folder.name}`."
        raise JumarError(f"{error}\n{kept}") from error


def _limits(config: Config, settings: Settings) -> tuple[Limits, str | None]:
    """The budget, with a notice if it is the default. Also checks the model's key and price."""
    limits = Limits(**dict(config.budget))
    model = make_model(settings, capped=limits.cost is not None)
    routes = make_routes(config, settings, capped=limits.cost is not None)
    if limits != Limits():
        return limits, None
    priced = [*(route.price is not None for route in routes), *([model.priced] if model else [])]
    cost = DEFAULT_COST if priced and all(priced) else None
    return Limits(trials=DEFAULT_TRIALS, cost=cost), (
        f"No budget was given, so the default is used: {DEFAULT_TRIALS} trials"
        f"{f' and {dollars(cost)}' if cost else ''}. Set one with --trials, --cost or --time."
    )


def _begin(
    folder: RunFolder, config: Config, settings: Settings, limits: Limits, seed: int | None
) -> None:
    snapshot = Snapshot(folder.root, folder.snapshot, config, survey(folder.root, config))
    snapshot.take()
    setup = Setup(
        version=version("jumar"),
        config=config,
        layout=snapshot.layout,
        settings=settings,
        sealed_hashes=snapshot.sealed_hashes(),
    )
    started = Started(
        task=snapshot.task(),
        limits=limits,
        seed=secrets.randbits(31) if seed is None else seed,
        setup=setup.model_dump(mode="json"),
    )
    draft = folder.path / "draft.sqlite"  # so that a ledger, once it is there, is a whole one
    with closing(Ledger(draft)) as ledger:
        State.begin(ledger, started)
    draft.rename(folder.ledger)


def _prepare(root: Path, config: Config) -> None:
    """The user's own command, so it runs as they would run it: in their folder, unconfined."""
    if not config.prepare:
        return
    with tempfile.TemporaryDirectory() as links:
        path = search_path(find_python(root, config.python), [], root, Path(links))
        status = subprocess.call(
            config.prepare,
            shell=True,
            cwd=root,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
        )
    if status != 0:
        raise InputError(
            f"`prepare` ({config.prepare}) exited with status {status}. Mend it first."
        )


def _copy_agent(source: Path, target: Path) -> None:
    """The run keeps its own copy, so that it resumes with the agent that it began with."""
    root = target.parents[3]
    if root.is_relative_to(source):
        raise InputError(
            f"The agent's folder, {source}, holds the task, so the agent could read hidden files. "
            "Give the agent a folder of its own."
        )
    ignored = shutil.ignore_patterns(*PRIVATE, "__pycache__", ".venv")
    shutil.copytree(source, target, symlinks=True, ignore=ignored)
    if sum(file.lstat().st_size for file in target.rglob("*")) > MAX_AGENT_BYTES:
        raise InputError(f"The agent's folder, {source}, is over {MAX_AGENT_BYTES >> 20} MB.")


def _marking_looks(folder: RunFolder, watch: Watch) -> Watch:
    def marking(state: State, record: Record) -> None:
        if isinstance(record, Submitted) and record.candidate != 0:
            folder.mark_sealed_look(record.candidate, state.started.setup["sealed_hashes"])
        watch(state, record)

    return marking
