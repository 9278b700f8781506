"""The life of a run on disk: starting it, carrying it on, and reading it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.errors import AgentBroken, InputError, ItemMismatch, JumarError
from jumar._kernel.ledger.database import Ledger
from jumar._kernel.ledger.records import Record, Returned, Submitted
from jumar._kernel.ledger.state import State, Watch
from jumar._kernel.search.interventions import Approve, Interventions
from jumar._kernel.task import Files, Version
from jumar._project.config import Config
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import remove_tree
from jumar._runs.control import ControlFolder
from jumar._runs.create import begin, budget_of, control_limits, copy_agent, prepare, write_ledger
from jumar._runs.folder import RunFolder
from jumar._runs.hints import leave_hint, read_hints, validate_hint
from jumar._runs.human_attempts import attempts_at
from jumar._runs.parts import find_agent, parts_of, validate_command, with_address
from jumar._runs.settings import Placement, Settings, Setup, StoredSetup, command_line, limits_from
from jumar._secrets.text import Secrets
from jumar._verdict.result import Check, Result, check_of, control_of, result_of


@dataclass(frozen=True)
class Callbacks:
    """Whoever is at this sitting."""

    watch: Watch
    hint: str | None = None
    approve: Approve | None = None
    began: Callable[[RunFolder], None] = lambda folder: None


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    state: State

    @property
    def stored_setup(self) -> StoredSetup:
        return StoredSetup.model_validate(self.state.started.setup)

    @property
    def setup(self) -> Setup:
        return Setup.model_validate(self.state.started.setup)

    @property
    def snapshot(self) -> Snapshot:
        setup = self.setup
        return Snapshot(self.folder.root, self.folder.snapshot, setup.config, setup.layout)

    def result(self) -> Result:
        settings = self.stored_setup.settings
        result = result_of(self.state, self.folder.id, sandboxed=settings.sandbox)
        if not settings.control or not self.state.verdict:
            return result
        why = None
        if (folder := ControlFolder(self.folder.path)).ledger.exists():
            with opened(folder) as control:
                if _keeps_up(control.state, self.state):
                    return replace(result, control=control_of(control.state, settings.control))
                why = control.state.returned and control.state.returned.failure
        unfinished = why or f"The control is unfinished: jumar resume {self.folder.name}"
        return replace(result, caveats=(unfinished, *result.caveats))

    def diff(self, candidate: int | None = None) -> str:
        """From the original to a candidate: by default the submission, or the best so far."""
        state = self.state
        candidate = state.shown if candidate is None else candidate
        if not 0 <= candidate < len(state.proposals) or not state.proposals[candidate].files:
            raise InputError(f"Run {self.folder.id} has no candidate {candidate} with files.")
        old, new = (
            {path: data.decode() for path, data in self.encode(state.files(key)).items()}
            for key in (0, candidate)
        )
        return unified_diff(old, new, state.proposals[candidate].modes)

    def encode(self, files: Files) -> dict[str, bytes]:
        """A candidate's files as they go on disk."""
        return self.snapshot.encode(files)

    def reproduction(self) -> dict[str, str]:
        """What it takes to start this run again."""
        flags = {**dict(self.setup.settings), **vars(self.state.limits)}
        return {
            "Command": command_line(["run"], flags | {"seed": self.state.started.seed}),
            "Task": self.setup.config.model_dump_json(exclude_defaults=True, exclude={"budget"}),
        }

    def sit(self, limits: Limits, placement: Placement, user: Callbacks) -> None:
        """Do whatever is left: the run itself, and then its control."""
        setup = placement.applied_to(self.setup)
        interventions = self.interventions(user)
        _carry_on(self, limits, setup, interventions)
        self.compare_with_people()
        if setup.settings.control:
            state, folder = self.state, ControlFolder(self.folder.path)
            limits = control_limits(limits, setup.settings, setup.config, state.search_trials)
            if not folder.ledger.exists():
                started = replace(state.started, limits=limits, seed=state.seed("control"))
                write_ledger(folder.ledger, started)
            with opened(folder, marking_looks(folder, user.watch)) as control:
                control.state.warn(f"Now the control, `{setup.settings.control}`.")
                rival = state.version(state.verdicts[-1].candidate)
                try:
                    _carry_on(control, limits, setup, interventions, rival)
                except (InputError, AgentBroken) as error:  # the run's own verdict still stands
                    why = f"The control could not run: {str(error).splitlines()[0]}"
                    control.state.record(Returned(failure=why))
                    state.warn(why)

    def compare_with_people(self) -> None:
        for attempt in attempts_at(self.snapshot) if self.stored_setup.kind == "run" else ():
            if attempt not in self.state.attempts:
                self.state.record(attempt)

    def hint(self, text: str) -> None:
        on_a_task = self.stored_setup.kind == "run"
        leave_hint(self.folder, text, self.setup.config.known_secrets() if on_a_task else Secrets())

    def interventions(self, user: Callbacks) -> Interventions:
        if self.stored_setup.settings.approve and not user.approve:
            raise InputError("This run began with approval for each candidate, so pass `approve`.")
        if user.hint is not None:
            self.hint(user.hint)
        return Interventions(lambda: read_hints(self.folder), user.approve)

    @contextmanager
    def keeping_work(self) -> Iterator[None]:
        """Around a sitting. Whatever stops it, the message says how to carry on."""
        if self.state.submission:  # a kill may have come between its record and its mark
            _mark_look(self.folder, self.state, self.state.submission)
        try:
            yield
        except KeyboardInterrupt:
            kept = f"Finished work is kept. Carry on with: jumar resume {self.folder.name}"
            raise KeyboardInterrupt(kept) from None
        except (InputError, ItemMismatch):
            raise
        except (JumarError, OSError) as error:
            resume, state = f"jumar resume {self.folder.name}", self.state
            kept = f"Finished work is kept: mend the cause, then `{resume}`."
            if state.search_trials and not state.submission:
                kept += f" To judge it as it is: `{resume} --trials {state.search_trials}`."
            kind = AgentBroken if isinstance(error, AgentBroken) else JumarError
            raise kind(f"{error}\n{kept}") from error

    def story(self, candidate: int) -> dict[str, Any]:
        """How one candidate came about, and how it fared on the public split."""
        state, read = self.state, self.state.ledger.get
        if candidate not in state.history.candidates:
            raise InputError(f"Run {self.folder.id} has no candidate {candidate}.")
        known, at = state.history.candidates[candidate], state.proposals[candidate].origin
        before = (p.origin for p in reversed(state.proposals[max(candidate - 1000, 0) : candidate]))
        since = next((o for o in before if o and at and o[0] == at[0]), (0, 0))
        calls = state.asked[at[0]] if at else []
        asked = [c for c in calls if at and c.origin and since < c.origin < at]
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
    """For a run on one task. `_kinds.opened` is for a run of any kind."""
    with closing(Ledger(folder.ledger)) as ledger:
        yield Run(folder, State(ledger, watch))


@contextmanager
def created(root: Path) -> Iterator[RunFolder]:
    """A new run's folder, locked. One that ends before it has spent anything is not kept."""
    folder = RunFolder.create(root)
    with folder.lock():
        try:
            yield folder
        except BaseException as error:
            if not folder.ledger.exists():
                remove_tree(folder.path)
            elif isinstance(error, InputError):
                with opened(folder) as run:
                    unused = not (
                        run.state.calls or run.state.search_trials or run.state.submission
                    )
                if unused:
                    remove_tree(folder.path)
            raise


def start(
    root: Path, config: Config, settings: Settings, seed: int | None, user: Callbacks
) -> RunFolder:
    """Create a run and take it to its verdict. One refused before it spent anything is not kept."""
    name = settings.agent or ("climber" if settings.model else "tuner")
    agent = None if settings.agent_command else find_agent(name, settings)
    if settings.agent_command:
        validate_command(settings, config)
    control = find_agent(settings.control, settings) if settings.control else None
    if user.hint is not None:
        validate_hint(user.hint)
    if (settings.base_url or settings.price) and not (settings.model or config.models):
        raise InputError("--base-url and --price are for a model. Name one with --model.")
    settings = with_address(settings)
    limits, notice = budget_of(config, settings)
    prepare(root, config)
    with created(root) as folder:
        if agent:
            copy_agent(agent, folder.agent)
        if control:
            copy_agent(control, ControlFolder(folder.path).agent)
        begin(folder, config, settings, limits, seed)
        user.began(folder)
        with opened(folder, marking_looks(folder, user.watch)) as run:
            if notice:
                run.state.warn(notice)
            if settings.agent_command:
                had = "The coding agent had the network, so it could look up any public answers."
                run.state.warn(had, caveat=True)
            if control:
                run.state.warn("The control gets the same budget again, once this run has ended.")
            run.sit(limits, Placement(), user)
    return folder


def resume(
    folder: RunFolder,
    larger: dict[str, object],
    placement: Placement,
    user: Callbacks,
    opener: Callable[[RunFolder, Watch], AbstractContextManager[Run]] = opened,
) -> None:
    with folder.lock(), opener(folder, marking_looks(folder, user.watch)) as run:
        run.sit(limits_from(run.state.limits, **larger), placement, user)


def check(root: Path, config: Config, settings: Settings, seed: int | None, watch: Watch) -> Check:
    """Preflight, in a run folder that is then thrown away."""
    limits, notice = budget_of(config, settings)
    prepare(root, config)
    with RunFolder.temporary(root) as folder:
        begin(folder, config, settings, limits, seed)
        with (
            opened(folder, watch) as run,
            parts_of(folder, run.setup, run.state.task, capped=limits.cost is not None) as parts,
        ):
            if notice:
                run.state.warn(notice)
            loop.check(run.state, parts.measure, limits)
            return check_of(run.state)


def _carry_on(
    run: Run,
    limits: Limits,
    setup: Setup,
    interventions: Interventions,
    rival: Version | None = None,
) -> None:
    with run.keeping_work():
        if run.state.finished and limits == run.state.limits:
            return
        if loop.ends_now(run.state, limits) and not setup.config.models:  # so no key is needed
            settings = setup.settings.model_copy(update={"model": None})
            setup = setup.model_copy(update={"settings": settings})
        with parts_of(run.folder, setup, run.state.task, capped=limits.cost is not None) as parts:
            loop.run(
                run.state,
                replace(
                    parts,
                    interventions=interventions,
                    rival=rival,
                    labels=parts.labels and not rival,
                ),
                limits,
            )


def _keeps_up(control: State, run: State) -> bool:
    """Whether the control has had the budget behind the verdict that stands, and is judged."""
    ours, theirs = control.judged_limits, run.judged_limits
    # Where the run has no cap on trials, the control may have one.
    return bool(ours and theirs and replace(ours, trials=theirs.trials and ours.trials) == theirs)


def marking_looks(folder: RunFolder, watch: Watch) -> Watch:
    def marking(state: State, record: Record) -> None:
        if isinstance(record, Submitted):
            _mark_look(folder, state, record)
        watch(state, record)

    return marking


def _mark_look(folder: RunFolder, state: State, submission: Submitted) -> None:
    if submission.candidate != submission.against:
        look = f"{folder.ledger.stem}-{submission.candidate}"
        folder.mark_sealed_look(look, state.started.setup["sealed_hashes"])
