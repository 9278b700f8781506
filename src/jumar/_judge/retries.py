"""A change that was judged before. Its verdict stands, or its pairs are pooled with new ones.

Each verdict that could have shown a gain, and did not, leaves the next a smaller error rate.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._judge.fingerprint import Fingerprint
from jumar._judge.run import JudgeRun, task_runs
from jumar._kernel.budget import Limits
from jumar._kernel.errors import JumarError
from jumar._kernel.ledger.records import Judged, Measured, Record, SeedsChosen, Submitted, Warned
from jumar._runs.create import NewRun
from jumar._runs.folder import RunFolder
from jumar._runs.run import opened, state_only
from jumar._runs.task_run import TaskRun
from jumar._verdict.plan import FEWEST_PAIRS, LEVEL, MOST_PAIRS, level_of

_BEFORE = "This same change was judged before"
_FRESH = "If the machine or its packages have been mended since, give --fresh."


@dataclass(frozen=True)
class _Try:
    """An earlier run that submitted the same change."""

    run: TaskRun
    submission: Submitted
    verdict: Judged | None
    same_question: bool
    same_conditions: bool

    @property
    def retries(self) -> int:
        """How many verdicts before it had missed."""
        return self.run.setup.retries if isinstance(self.run, JudgeRun) else 0

    @property
    def missed(self) -> bool:
        """Whether its test could have found a gain, and did not."""
        if not (verdict := self.verdict) or verdict.gain is None or verdict.pairs < FEWEST_PAIRS:
            return False
        return not (verdict.ruling in ("improved", "better_here") and verdict.interval)

    @property
    def reusable(self) -> bool:
        """A verdict in which no scores were compared may be the fault of a missing package."""
        return self.same_conditions and (not self.verdict or self.verdict.gain is not None)

    @property
    def pairs(self) -> tuple[int, ...]:
        """The seeds that its verdict got to."""
        trials = self.run.state.trials[self.submission.candidate]
        measured = {trial.seed for trial in trials if trial.phase == "verdict"}
        return tuple(seed for seed in self.submission.seeds if seed in measured)

    def handed_to(self, new: NewRun) -> NewRun:
        """With this run's seed, preflight and pairs, so that any new pairs are of the same kind.

        Their calls to a model stay on this run's bill.
        """
        state, chosen, seeds = self.run.state, self.submission.candidate, {*self.pairs}
        trials = [
            replace(trial, candidate=to, calls=(), origin=None)
            for of, to in ((None, None), (0, 0), (chosen, 1))
            for trial in state.trials[of]
            if trial.phase in ("preflight", "probe")
            or (trial.phase == "verdict" and trial.seed in seeds)
            or (trial.phase == "search" and trial is state.trials[chosen][0])
        ]
        redraw = [SeedsChosen(redraw=state.redraw)] if state.redraw else []
        texts = _details(self.run.folder, trials)
        return replace(new, seed=state.started.seed, records=[*trials, *redraw], texts=texts)

    def __str__(self) -> str:
        found = f"`{self.verdict.ruling}`" if self.verdict else "unfinished"
        return f"run {self.run.folder.id} ({found})"


def after_earlier_tries(new: NewRun, root: Path, ours: Fingerprint, *, fresh: bool) -> NewRun:
    """`new`, with what it takes over from earlier runs, and a caveat that says so."""
    if not (tries := list(_tries(root, ours))):
        return new
    alike = [one for one in tries if one.same_question]
    retries = max((one.retries + one.missed for one in alike), default=0)
    last = ([one for one in tries if one.same_conditions] or alike or tries)[-1]
    if last.verdict and last.reusable and not fresh and not _raised(new, last, last.verdict):
        return _standing(new, last, last.verdict)
    if seeds := last.pairs if last.reusable and not fresh else ():
        new, what = last.handed_to(new), f"Its {len(seeds)} pairs are pooled with any new ones."
    elif not last.same_conditions:
        what = "The task, its files or the flags have changed since, so it is measured anew."
    elif fresh:
        what = "Those pairs are set aside, and it is measured anew."
    else:
        what = "No scores could be compared then, so it is measured anew."
    if retries:
        what += (
            f" As this is try {retries + 1}, luck may pass for a gain only {level_of(retries):.2%} "
            f"of the time, and not {LEVEL:.1%}."
        )
    return replace(
        new,
        setup=new.setup.model_copy(update={"retries": retries, "pooled": seeds}),
        warnings=[Warned(text=f"{_BEFORE}, in {last}. {what}", caveat=True), *new.warnings],
    )


def _tries(root: Path, ours: Fingerprint) -> Iterator[_Try]:
    """Oldest first. The runs are closed, so their texts cannot be read."""
    for run in task_runs(root):
        state = run.state
        with suppress(JumarError, OSError):  # a damaged run costs no verdict
            for chosen in state.submitted - {0}:
                theirs = Fingerprint(
                    run.snapshot, run.setup, state.task.original, state.version(chosen)
                )
                if theirs.change == ours.change:
                    submission = next(s for s in state.submissions[::-1] if s.candidate == chosen)
                    verdict = next((v for v in state.verdicts[::-1] if v.candidate == chosen), None)
                    same = theirs.question == ours.question
                    yield _Try(
                        run,
                        submission,
                        verdict,
                        same,
                        same and theirs.conditions == ours.conditions,
                    )


def _raised(new: NewRun, last: _Try, verdict: Judged) -> bool:
    """Whether a cap that may have limited the earlier verdict has been raised or lifted."""
    state = last.run.state
    allowed = len(last.submission.seeds) if verdict.stopped_early else verdict.pairs
    if allowed >= (new.task.pairs or MOST_PAIRS):
        return False
    caps = [(new.task.pairs, state.task.pairs), (new.limits.cost, state.limits.cost)]
    caps += [(new.limits.time, state.limits.time)]
    return any(now != then and (now is None or then is None or now > then) for now, then in caps)


def _standing(new: NewRun, last: _Try, verdict: Judged) -> NewRun:
    """A run that is finished from the start."""
    state = last.run.state
    assert state.plan
    limits = Limits(cost=state.limits.cost, time=state.limits.time)
    stands = (
        f"{_BEFORE}, in {last}. That verdict stands, and no trial was run. A larger --time or "
        f"--pairs would add pairs to it. {_FRESH}"
    )
    earlier = [text for text in verdict.caveats if "That verdict stands" not in text]
    caveats = dict.fromkeys([stands, *earlier, *(w.text for w in new.warnings if w.caveat)])
    new = last.handed_to(new)
    records: list[Record] = [
        *new.records,
        replace(state.plan, limits=limits),
        replace(last.submission, candidate=1, stopped_by="agent"),
        replace(verdict, number=1, candidate=1, caveats=tuple(caveats)),
    ]
    # The next run is compared with this one, so it has the caps that its pairs were taken under.
    return replace(
        new,
        task=replace(new.task, pairs=state.task.pairs),
        limits=limits,
        setup=new.setup.model_copy(update={"retries": last.retries}),
        records=records,
    )


def _details(folder: RunFolder, trials: list[Measured]) -> Iterator[str]:
    with opened(folder, state_only) as state:
        yield from (state.ledger.get(trial.detail) for trial in trials)
