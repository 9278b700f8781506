"""A judge run on disk: giving the kernel its parts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from jumar._judge.given import GivenChange
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.records import Attempt
from jumar._runs.folder import list_runs
from jumar._runs.human_attempts import leave_attempt
from jumar._runs.run import Callbacks, opened
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement, Setup
from jumar._runs.task_run import TaskRun
from jumar._verdict.judge import PairedJudge
from jumar._verdict.result import Result

_PROSE = (".md", ".rst")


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


class JudgeRun(TaskRun):
    @cached_property
    def setup(self) -> JudgeSetup:
        return JudgeSetup.model_validate(self.state.started.setup)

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
            yield loop.Parts(
                measure=measure,
                proposer=GivenChange(setup.unread),
                judge=PairedJudge(self.sealed_uses, alone=True),
                sealed_uses=self.sealed_uses,
            )

    def resume(self, limits: Limits, placement: Placement, user: Callbacks) -> None:
        super().resume(limits, placement, user)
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
        return super().reproduction("judge", self.setup.base, *filter(None, [self.setup.change]))

    def take_command(self) -> None:
        return None

    def next_command(self, result: Result) -> str | None:
        return None if result.verdict else super().next_command(result)
