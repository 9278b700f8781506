"""The regression gate: a change fails if it is shown to be worse by more than a tolerance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import Benchmark, Judged, Look
from jumar._kernel.plan import Reserve, original_price
from jumar._kernel.task import ALL_BENCHMARKS, Task
from jumar._kernel.trials import Trials
from jumar._text import count, listed, number
from jumar._verdict import costs
from jumar._verdict.caveats import run_caveats
from jumar._verdict.judge import PairedJudge, VerdictPairs, failed_tests, next_number
from jumar._verdict.layout import MARGIN
from jumar._verdict.plan import FEWEST_PAIRS, LEVEL, MOST_PAIRS
from jumar._verdict.statistics import failures
from jumar._verdict.statistics.losses import Loss
from jumar._verdict.statistics.pairs import Pair
from jumar._verdict.wording import percent

_SIZES = (6, 12, 24, 48, 96, 192)
_SUSPECT = 0.1
"""A loss that would be shown at this level is worth more pairs than the usual number."""
_MORE_IF_SUSPECT = 4

Losses = Mapping[str, Loss]


@dataclass(frozen=True)
class GateTest:
    """Whether any of several numbers got worse. `LEVEL` is shared among them and the looks."""

    tolerance: float
    usual: int
    most: int

    @property
    def sizes(self) -> list[int]:
        return sorted({self.usual, self.most, *(size for size in _SIZES if size < self.most)})

    def level(self, losses: Losses) -> float:
        return LEVEL / len(self.sizes) / max(len(losses), 1)

    def worse(self, losses: Losses) -> list[str]:
        level = self.level(losses)
        return [name for name, loss in losses.items() if loss.interval(level)[0] > self.tolerance]

    def run(self, measure: Callable[[int], Losses | None]) -> None:
        """Asks for as many pairs as it needs. `measure` gives None if there will be no more."""
        for size in self.sizes:
            if (losses := measure(size)) is None or self.worse(losses):
                return
            if all(loss.interval(LEVEL)[1] <= self.tolerance for loss in losses.values()):
                return
            suspect = (loss.interval(_SUSPECT)[0] > self.tolerance for loss in losses.values())
            if size >= self.usual and not any(suspect):
                return


@dataclass(frozen=True)
class GateJudge(PairedJudge):
    tolerance: float | None = None
    """A share of the original's value. By default none, or for a time what any edit may sway."""
    unmeasured: str | None = None
    """Why the change cannot move the metric, if it cannot."""

    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        """Where nothing caps them, it may go on past the usual number of pairs."""
        reserve, task = super().plan(trials, limits), trials.state.task
        paid = original_price(trials.state, "public").cost or task.unmetered
        usual = reserve.looks[-1]
        if task.pairs or limits.time or paid or usual.pairs >= MOST_PAIRS:
            return replace(reserve, looks=(Look(usual.pairs, LEVEL),))
        most = min(_MORE_IF_SUSPECT * usual.pairs, MOST_PAIRS)
        seconds = reserve.cost.seconds * most / usual.pairs
        looks = (Look(usual.pairs, 0.0), Look(most, LEVEL))
        return replace(reserve, looks=looks, cost=replace(reserve.cost, seconds=seconds))

    def judge(self, trials: Trials, budget: Budget) -> None:
        state = trials.state
        assert state.submission
        if failure := failed_tests(trials, budget, state.submission.candidate):
            state.record(replace(failure, passed=False))
            return
        empty = Judged(
            number=next_number(state),
            candidate=state.submission.candidate,
            ruling="not_shown",
            message=f"{self.unmeasured}{' The tests pass.' * bool(state.task.test)}",
            holds_for="this_data",
            passed=True,
        )
        source = VerdictPairs(trials, budget, state.submission)
        state.record(empty if self.unmeasured else self._measured(source, empty))

    def _measured(self, source: VerdictPairs, empty: Judged) -> Judged:
        state, task = source.trials.state, source.trials.state.task
        assert state.plan
        tolerance = MARGIN * task.speed if self.tolerance is None else self.tolerance
        test = GateTest(tolerance, state.plan.looks[0].pairs, state.plan.looks[-1].pairs)
        pairs: list[Pair] = []

        def measure(size: int) -> Losses | None:
            pairs[:] = source.first(size)
            return _losses(pairs, task) if len(pairs) == size and not _broken(pairs, task) else None

        test.run(measure)
        source.trials.verify()
        found = replace(empty, pairs=len(pairs), metrics=costs.tracked(pairs, task))
        found = replace(found, caveats=tuple(run_caveats(state)))
        if reason := _broken(pairs, task):
            return replace(found, ruling="worse", passed=False, message=reason)
        if sum(pair.complete for pair in pairs) < FEWEST_PAIRS:
            cause = f"The {source.ran_out} budget ran out" if source.ran_out else "Trials failed"
            told = "" if source.ran_out else f" {failures.told(pairs)} {' '.join(found.caveats)}"
            raise InputError(f"{cause}, so too few pairs can pass or fail the change.{told}")
        found = _reported(found, test, pairs, task)
        if found.passed and found.interval and found.interval[0] > 0:  # a gain, by the usual rules
            table = {name: getattr(found, name) for name in ("passed", "benchmarks", "confidence")}
            better = self.in_pairs(source)
            return replace(better, **table) if found.benchmarks else replace(better, passed=True)
        return found


def _overall(pairs: Sequence[Pair], task: Task) -> Loss:
    scores = [(pair.original.score, pair.submission.score) for pair in pairs]
    old, new = zip(*((a, b) for a, b in scores if a is not None and b is not None), strict=True)
    is_time = task.speed and task.final.direction == "min"
    return Loss.of_times(old, new) if is_time else Loss.of_scores(old, new, task.final.sign)


def _benchmarks(pairs: Sequence[Pair], task: Task) -> list[tuple[dict[str, float], ...]]:
    """Each complete pair's, unless the task names the one number that counts."""
    sides = ((p.original.outcome, p.submission.outcome) for p in pairs if p.complete)
    wanted = task.final.metric == ALL_BENCHMARKS
    return [(theirs.benchmarks, ours.benchmarks) for theirs, ours in sides if wanted]


def _losses(pairs: Sequence[Pair], task: Task) -> Losses | None:
    if sum(pair.complete for pair in pairs) < FEWEST_PAIRS:
        return None
    if not (timed := _benchmarks(pairs, task)):
        return {task.final.metric: _overall(pairs, task)}
    return {
        name: Loss.of_times([old[name] for old, _ in timed], [new[name] for _, new in timed])
        for name in timed[0][0]
        if all(name in side for both in timed for side in both)
    }


def _broken(pairs: Sequence[Pair], task: Task) -> str | None:
    """A reason to fail that needs no scores."""
    if pairs and failures.clearly_more(pairs, LEVEL):
        return f"The change fails where the base does not. {failures.told(pairs)}"
    lost = {name: None for old, new in _benchmarks(pairs, task) for name in old if name not in new}
    if lost:
        return f"With the change, these benchmarks give no time: {listed([*lost])}."
    return costs.broken_bound(pairs, task)


def _reported(found: Judged, test: GateTest, pairs: Sequence[Pair], task: Task) -> Judged:
    losses, overall = _losses(pairs, task) or {}, _overall(pairs, task)
    level, worse, size = test.level(losses), test.worse(losses), abs(overall.original) or 1.0
    low, high = overall.interval(level)
    table = {
        name: Benchmark(
            "worse" if name in worse else "ok",
            loss.original,
            loss.result,
            100 * loss.share,
            (100 * loss.interval(level)[0], 100 * loss.interval(level)[1]),
        )
        for name, loss in (losses.items() if _benchmarks(pairs, task) else ())
    }
    return replace(
        found,
        ruling="worse" if worse else "not_shown",
        passed=not worse,
        message=_message(test, losses, count(len(pairs), "pair")),
        original=overall.original,
        result=overall.result,
        gain=-overall.share * size or 0.0,
        interval=(-high * size or 0.0, -low * size or 0.0),
        confidence=round(1 - 2 * level, 6),
        benchmarks=table,
    )


def _message(test: GateTest, losses: Losses, pairs: str) -> str:
    level, worse = test.level(losses), test.worse(losses)
    beyond = f" by more than the tolerance of {100 * test.tolerance:.3g}%" * bool(test.tolerance)
    name = max(worse or losses, key=lambda name: losses[name].interval(level)[not worse])
    loss = losses[name]
    low, high = (percent(100 * end) for end in loss.interval(level))
    figures = (
        f"{name} went from {number(loss.original, loss.result)} to "
        f"{number(loss.result, loss.original)}, a loss of {percent(100 * loss.share)} "
        f"({100 * (1 - 2 * level):.4g}% interval {low} to {high}; {pairs})."
    )
    if len(losses) == 1:
        return f"{name} {'is' if worse else 'was not shown to be'} worse{beyond}. {figures}"
    shown = (
        f"{len(worse)} of {len(losses)} benchmarks got" if worse else "No benchmark was shown to be"
    )
    return f"{shown} slower{beyond}. The {'clearest' if worse else 'least sure'}: {figures}"
