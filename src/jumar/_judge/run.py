"""A judge run on disk: giving the kernel its parts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from jumar._judge.fingerprint import Fingerprint
from jumar._judge.gate import Gate, gate_preflight
from jumar._judge.given import GivenChange, Unmeasured
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.records import Attempt, Rechecked
from jumar._kernel.ledger.state import State
from jumar._project.config import StrictModel
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.human_attempts import leave_attempt
from jumar._runs.run import Callbacks, opened, state_only
from jumar._runs.sealed_uses import StoredUses
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement, Setup
from jumar._runs.task_run import TaskRun
from jumar._runs.transfer import kept_back, run_transfers
from jumar._verdict.gate import GateJudge
from jumar._verdict.judge import PairedJudge
from jumar._verdict.result import Result

_PROSE = (".md", ".rst")


class Source(StrictModel):
    """The search whose candidate is judged, as it then stood."""

    run: str
    candidate: int
    tried: int
    verdicts: int


class JudgeSetup(Setup):
    kind: str = "judge"
    base: str
    change: str | None
    """None is the working tree."""
    human_seconds: float | None = None
    unread: tuple[str, ...] = ()
    """Changed files on which the score must not depend."""
    outside: tuple[str, ...] = ()
    """Changed files beyond the task's folder."""
    source: Source | None = None
    gate: Gate | None = None
    """For `--fail-if-worse`."""
    rechecks: str | None = None
    """The run whose applied change is taken out of the base."""
    retries: int = 0
    """How many earlier verdicts on this same change showed no gain."""
    pooled: tuple[int, ...] = ()
    """The seeds of the pairs that it has from an earlier verdict."""


class JudgeRun(TaskRun):
    @cached_property
    def setup(self) -> JudgeSetup:
        return JudgeSetup.model_validate(self.state.started.setup)

    @cached_property
    def sealed_uses(self) -> StoredUses:
        state = self.state
        sides = Fingerprint(self.snapshot, self.setup, state.task.original, state.version(1))
        return StoredUses(self.folder, self.setup.sealed_hashes, sides.change)

    @contextmanager
    def parts(self, limits: Limits, placement: Placement, user: Callbacks) -> Iterator[loop.Parts]:
        setup = placement.applied_to(self.setup)
        if limits != self.state.limits:
            raise InputError("This run judges a given change, so it has no search to extend.")
        with self.measuring(setup.settings, limits) as (measure, _):
            for path in setup.outside:
                file, readable = (self.folder.root / path).resolve(), measure.environment.readable
                if file.suffix not in _PROSE and any(map(file.is_relative_to, readable)):
                    raise InputError(
                        f"{path} differs too. It is outside the task's folder, so both sides would "
                        "read the same version. Judge from a folder that holds it, with --task."
                    )
            judge = PairedJudge(
                self.sealed_uses,
                alone=True,
                tried=setup.source.tried if setup.source else 0,
                retries=setup.retries,
                pooled=len(setup.pooled),
            )
            given = GivenChange(setup.unread, setup.pooled)
            parts = loop.Parts(
                measure=measure, proposer=given, judge=judge, sealed_uses=self.sealed_uses
            )
            if not (setup.gate or setup.rechecks):
                parts = replace(parts, after=kept_back(setup.config))
            if gate := setup.gate:
                parts = replace(
                    parts,
                    proposer=Unmeasured() if gate.unmeasured else given,
                    judge=GateJudge(**vars(judge), **gate.model_dump(exclude={"tests"})),
                    preflight=partial(gate_preflight, gate, setup.config),
                )
            yield parts

    def resume(self, limits: Limits, placement: Placement, user: Callbacks) -> None:
        if not self.state.finished or limits != self.state.limits:
            super().resume(limits, placement, user)
        if not (self.setup.gate or self.setup.rechecks):
            run_transfers(self, placement, user)
        if self.setup.rechecks and (verdict := self.state.verdict):
            found_now = Rechecked(run=self.folder.id, revision=self.setup.base, verdict=verdict)
            source = RunFolder(self.folder.path.with_name(self.setup.rechecks))
            with suppress(FileNotFoundError), source.lock(), opened(source, state_only) as theirs:
                for state in (s for s in (theirs, self.state) if found_now not in s.rechecks):
                    state.record(found_now)
        if (seconds := self.setup.human_seconds) and (verdict := self.state.verdict):
            found = {key: getattr(verdict, key) for key in ("ruling", "gain", "interval")}
            leave_attempt(self.snapshot, Attempt(run=self.folder.id, seconds=seconds, **found))
            for other in list_runs(self.folder.root):  # one that is at work compares when it ends
                with suppress(JumarError, OSError), other.lock(), opened(other, SearchRun) as run:
                    if run.stored_setup.kind == "run":
                        run.compare_with_people()

    def result(self) -> Result:
        result = super().result()
        stages = {key: result.evidence.stages[key] for key in ("goal", "feedback")}
        if self.setup.human_seconds:  # else nothing is known of who made the change
            stages |= {"plan": "human", "execution": "human", "repair": "human"}
        return replace(result, evidence=replace(result.evidence, stages=stages))

    def reproduction(self, *words: str) -> dict[str, str]:
        source, change = self.setup.source, filter(None, [self.setup.change])
        if self.setup.rechecks:
            return super().reproduction("recheck", self.setup.rechecks)
        what = ["--candidate", str(source.candidate)] if source else change
        if gate := self.setup.gate:
            given = [] if gate.tolerance is None else ["--tolerance", f"{100 * gate.tolerance:g}%"]
            what = [*what, "--fail-if-worse", *given]
        return super().reproduction("judge", self.setup.base, *what)

    def take_command(self) -> str | None:
        if not (source := self.setup.source):
            return None
        search = RunFolder(self.folder.path.with_name(source.run))
        return f"jumar apply {search.name} --candidate {source.candidate}"

    def next_command(self, result: Result) -> str | None:
        final = result.verdict in ("not_shown", "worse")
        return None if final else super().next_command(result)


def task_kind(state: State) -> type[TaskRun] | None:
    """None for a run that is neither a search nor a judge run."""
    kinds: dict[str, type[TaskRun]] = {"run": SearchRun, "judge": JudgeRun}
    return kinds.get(state.started.setup.get("kind", "run"))


def task_runs(root: Path) -> Iterator[TaskRun]:
    """The task's searches and judge runs, oldest first. Each is open until the next comes."""
    for folder in list_runs(root):
        with suppress(JumarError, OSError), opened(folder, state_only) as state:
            if kind := task_kind(state):
                yield kind(folder, state)
