"""`[transfer.NAME]`: the submission's verdict in a setting that the search never saw."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError, ItemMismatch
from jumar._kernel.ledger.records import SeedsChosen, Transfer, Transferred, Warned
from jumar._kernel.stages import Choice, KeptBack
from jumar._kernel.trials import Trials
from jumar._project.config import Config
from jumar._project.file_roles import in_setting
from jumar._runs.create import NewRun
from jumar._runs.folder import RunFolder
from jumar._runs.run import Callbacks, opened
from jumar._runs.settings import Placement
from jumar._runs.task_run import TaskRun
from jumar._verdict.judge import PairedJudge

_SHARE, _MOST = 0.15, 0.45


def kept_back(config: Config) -> list[KeptBack]:
    return [KeptBack(min(_SHARE * len(config.transfer), _MOST))]


@dataclass(frozen=True)
class _Folder(RunFolder):
    """A transfer lives in its run's folder, and works from the same snapshot."""

    stem: str

    @property
    def ledger(self) -> Path:
        return self.path / f"{self.stem}.sqlite"


class _TransferRun(TaskRun):
    @contextmanager
    def parts(self, limits: Limits, placement: Placement, user: Callbacks) -> Iterator[loop.Parts]:
        with self.measuring(placement.applied_to(self.setup).settings, limits) as (measure, _):
            uses = self.sealed_uses
            judge = PairedJudge(uses, alone=True)
            yield loop.Parts(measure=measure, proposer=self, judge=judge, sealed_uses=uses)

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        return Choice(1, "agent")

    def take_command(self) -> None:
        return None


def run_transfers(run: TaskRun, placement: Placement, user: Callbacks) -> None:
    """Those that the run's submission still lacks. They share what is left of its budget."""
    state = run.state
    if not state.verdict or not (candidate := state.verdict.candidate):
        return
    names = [name for name in run.setup.config.transfer if name not in state.transfers[candidate]]
    for left, name in zip(range(len(names), 0, -1), names, strict=True):
        user.watch(state, Warned(text=f"Now the setting `{name}`."))
        folder = _Folder(run.folder.path, f"transfer-{name}-{candidate}")
        try:
            if not folder.ledger.exists():
                _new_run(run, candidate, name, _share(run, left)).write(folder.ledger)
        except InputError as error:
            found = Transfer(None, str(error), run.setup.config.metric)
        else:
            with opened(folder, _TransferRun) as transfer:
                found = _judged(transfer, placement, user)
        state.record(Transferred(candidate=candidate, name=name, found=found))


def _judged(run: _TransferRun, placement: Placement, user: Callbacks) -> Transfer:
    state, metric = run.state, run.state.task.final.metric
    try:
        run.resume(state.limits, placement, user)
    except (InputError, ItemMismatch) as error:  # the run's own verdict still stands
        return Transfer(None, str(error).split("\n")[0], metric, cost=state.cost)
    verdict = state.verdicts[-1]
    return Transfer(
        verdict.ruling, verdict.message, metric, verdict.gain, verdict.interval, state.cost
    )


def _share(run: TaskRun, among: int) -> Limits:
    state, limits = run.state, run.state.limits
    others = math.fsum(t.cost or 0 for of in state.transfers.values() for t in of.values())
    return Limits(
        time=limits.time and max(limits.time - state.elapsed, 1e-3) / among,
        cost=limits.cost and max(limits.cost - state.spent - others, 1e-6) / among,
    )


def _new_run(run: TaskRun, candidate: int, name: str, limits: Limits) -> NewRun:
    """It has the run's seed and public preflight, so that those trials are not repeated."""
    state, config = run.state, run.setup.config.in_setting(name)
    layout = in_setting(run.folder.root, run.setup.layout, config)
    snapshot = replace(run.snapshot, config=config, layout=layout)
    changed = {"config": config, "layout": layout, "sealed_hashes": snapshot.sealed_hashes()}
    trials = [
        replace(trial, calls=())
        for trial in (*state.trials[None], *state.trials[0])
        if trial.split == "public" and trial.phase in ("preflight", "probe")
    ]
    return NewRun(
        snapshot.task(),
        run.setup.model_copy(update=changed),
        limits,
        state.started.seed,
        given={name: state.version(candidate)},
        records=[*trials, *([SeedsChosen(redraw=state.redraw)] if state.redraw else [])],
        texts=[state.ledger.get(trial.detail) for trial in trials],
    )
