"""`jumar run` and `jumar check`: an agent's search on a task, and then its control."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Warned
from jumar._kernel.ledger.state import Watch
from jumar._kernel.preflight import brief_preflight
from jumar._kernel.protocols import Outcome
from jumar._kernel.stages import FollowUp, KeptBack
from jumar._kernel.trials import Trials
from jumar._project.config import Config
from jumar._runs.budget import budget_of
from jumar._runs.control import control_result, run_control
from jumar._runs.create import NewRun, copy_agent, create_run, new_run_on, prepare, take_snapshot
from jumar._runs.folder import ControlFolder, RunFolder
from jumar._runs.hints import validate_hint
from jumar._runs.human_attempts import attempts_at
from jumar._runs.memory import remember
from jumar._runs.options import RunOptions
from jumar._runs.parts import find_agent, validate_command, with_address
from jumar._runs.run import Callbacks, opened, os_errors
from jumar._runs.settings import Placement, Settings, Setup
from jumar._runs.task_run import TaskRun
from jumar._runs.transfer import kept_back, run_transfers
from jumar._text import count
from jumar._verdict.attribution import trimming
from jumar._verdict.labels import Labelling
from jumar._verdict.result import Check, Result, TextResult, check_of


class SearchRun(TaskRun):
    @contextmanager
    def parts(
        self, limits: Limits, placement: Placement, callbacks: Callbacks
    ) -> Iterator[loop.Parts]:
        settings = placement.applied_to(self.setup).settings
        with self.searching(settings, limits, callbacks) as (parts, search):
            model = None if settings.agent_command else search.model
            after: list[FollowUp] = [Labelling(model)] if model else []
            after += kept_back(self.setup.config)
            if settings.trim:
                parts = replace(parts, proposer=trimming.Trimming(search))
                after.append(KeptBack(trimming.SHARE))
            yield replace(parts, after=after)

    def resume(self, limits: Limits, placement: Placement, callbacks: Callbacks) -> None:
        callbacks = self.take_hint(callbacks)
        if not self.state.finished or limits != self.state.limits:
            super().resume(limits, placement, callbacks)
        run_transfers(self, placement, callbacks)
        self.compare_with_people()
        if self.setup.settings.control:
            run_control(self, limits, placement, callbacks)

    def result(self) -> Result:
        result, state = super().result(), self.state
        if self.setup.by_function:
            texts = self.encode(state.files(state.shown))
            result = TextResult(**vars(result), files={k: v.decode() for k, v in texts.items()})
        return control_result(self, result) if self.setup.settings.control else result

    def take_command(self) -> str:
        return f"jumar {'diff' if self.setup.by_function else 'apply'} {self.folder.name}"

    def compare_with_people(self) -> None:
        for attempt in attempts_at(self.snapshot):
            if attempt not in self.state.attempts:
                self.state.record(attempt)


@os_errors()
def search(callbacks: Callbacks, **keywords: Any) -> RunFolder:
    options = RunOptions.of(approve=callbacks.approve is not None, **keywords)
    return start(*options.load(), options.settings, options.seed, callbacks)


def start(
    root: Path,
    config: Config,
    settings: Settings,
    seed: int | None,
    callbacks: Callbacks,
    source: Path | None = None,
) -> RunFolder:
    """The run is kept in `root`. `source` has its files, if `root` does not."""
    name = settings.agent or ("climber" if settings.model else "tuner")
    agent = None if settings.agent_command or callbacks.guest else find_agent(name, settings)
    if settings.agent_command:
        validate_command(settings, config)
    control = find_agent(settings.control, settings) if settings.control else None
    if callbacks.hint is not None:
        validate_hint(callbacks.hint)
    if (settings.base_url or settings.price) and not (settings.model or config.models):
        raise InputError("--base-url and --price are for a model. Name one with --model.")
    settings = with_address(settings)
    limits, notice = budget_of(config, settings)
    if not callbacks.share:
        prepare(root, config)

    def fill(folder: RunFolder) -> NewRun:
        warnings = [Warned(text=notice)] if notice else []
        if agent:
            copy_agent(agent, folder.agent)
        elif settings.agent_command:
            had = "The coding agent had the network, so it could look up any public answers."
            warnings.append(Warned(text=had, caveat=True))
        if control:
            copy_agent(control, ControlFolder(folder.path).agent)
            again = "The control gets the same budget again, once this run has ended."
            warnings.append(Warned(text=again))
        new = new_run_on(snapshot := take_snapshot(folder, config, source), settings, limits, seed)
        by = {"by_function": bool(callbacks.functions), "by_guest": bool(callbacks.guest)}
        task = replace(new.task, exposed=callbacks.exposed)
        new = replace(new, task=task, setup=new.setup.model_copy(update=by))
        assert isinstance(new.setup, Setup)
        if not (settings.fresh or settings.control or seed is not None):
            memory = remember(snapshot, new.task, new.setup.variables)
            new = replace(new, task=replace(new.task, memory=memory))
            if memory.candidates:
                told = f"The agent is told of {count(memory.candidates, 'earlier candidate')}."
                warnings.append(Warned(text=f"{told} To start with none: --fresh"))
        return replace(new, warnings=warnings)

    return create_run(root, SearchRun, fill, callbacks)


@os_errors()
def check(watch: Watch, **keywords: Any) -> Check:
    """Preflight and the plan."""
    with _for_a_moment(watch, keywords) as (trials, parts, budget, limits):
        loop.plan(trials, parts, budget, limits, brief_preflight)
        return check_of(trials.state)


def try_command(**keywords: Any) -> Outcome:
    """One trial of the original."""
    with _for_a_moment(lambda *_: None, keywords) as (trials, _, budget, _):
        trials.verify()
        return trials.state.outcome(trials.run(budget, 0, "preflight", "public", 0))


@contextmanager
def _for_a_moment(
    watch: Watch, keywords: dict[str, Any]
) -> Iterator[tuple[Trials, loop.Parts, Budget, Limits]]:
    """A run whose folder is then thrown away."""
    options = RunOptions.of(**keywords)
    root, config = options.load()
    limits, notice = budget_of(config, options.settings)
    prepare(root, config)
    with RunFolder.temporary(root) as folder:
        snapshot = take_snapshot(folder, config)
        new_run_on(snapshot, options.settings, limits, options.seed).write(folder.ledger)
        with (
            opened(folder, SearchRun, watch) as run,
            run.parts(limits, Placement(), Callbacks(watch)) as parts,
            loop.budget_left(run.state, limits) as budget,
        ):
            if notice:
                run.state.warn(notice)
            yield Trials(run.state, parts.measure), parts, budget, limits
