"""Preflight's choice of the fixed seeds to redraw: all that nothing else depends on."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from jumar._kernel.budget import Budget
from jumar._kernel.ledger.records import Measured, SeedsChosen
from jumar._kernel.ledger.state import State
from jumar._kernel.seeds.calls import Redraw, Seeding, listed
from jumar._kernel.seeds.sites import is_anchored, may_split
from jumar._kernel.trials import Trials
from jumar._text import number

_MOST_ALONE = 6
"""With more sites than this, trying each alone would take too long."""
_WITHIN_NOISE = 3.0
_BEYOND_NOISE = {2: 100.0, 3: 20.0, 4: 10.0, 5: 7.0, 6: _WITHIN_NOISE}
"""By the number of redrawn trials: how far the pinned score must be from them, as a t statistic."""


def fixed_seeds(state: State, trial: Measured) -> list[Seeding]:
    return [call for call in state.outcome(trial).seedings if call.fixed]


def choose_seeds(
    trials: Trials, budget: Budget, firsts: Sequence[Measured], *, expensive: bool
) -> None:
    """`firsts` are the original's trials with its own seeds, one on each split."""
    state, task = trials.state, trials.state.task
    calls = [*dict.fromkeys(call for first in firsts for call in fixed_seeds(state, first))]
    splits = (call for call in calls if is_anchored(task) and may_split(call, task))
    spared = dict.fromkeys((call.site for call in splits), "it may fix the data or its split")
    experiments = [_Experiment(trials, budget, first, calls) for first in firsts]
    for experiment in experiments:
        spared |= experiment.to_spare(spared)
    redraw = _sparing(calls, [*spared])
    if redraw.moved:
        state.warn(
            f"Each trial redraws the fixed seed {listed(redraw.moved)}, so that no gain can come "
            f"from a lucky one. Scores will vary around the {number(firsts[0].score or 0)} that "
            "the program gives by itself."
        )
    for why in dict.fromkeys(spared.values()):
        left = listed(call for call in redraw.spared if spared[call.site] == why)
        state.warn(f"The fixed seed {left} is not redrawn: {why}.")
    state.record(SeedsChosen(redraw=redraw))
    for trial in experiments[0].done.get(redraw, []) if expensive else []:
        state.record(replace(trial, phase="preflight", calls=()))  # it serves as a repeat


def _sparing(calls: Sequence[Seeding], sites: Sequence[str]) -> Redraw:
    return Redraw(
        moved=tuple(call for call in calls if call.site not in sites),
        spared=tuple(call for call in calls if call.site in sites),
    )


@dataclass
class _Experiment:
    """On one split, compares the original's redrawn trials with its pinned one."""

    trials: Trials
    budget: Budget
    first: Measured
    calls: list[Seeding]
    done: dict[Redraw, list[Measured]] = field(default_factory=dict)

    def to_spare(self, spared: dict[str, str]) -> dict[str, str]:
        """More sites, each with the reason."""
        own = fixed_seeds(self.trials.state, self.first)
        sites = [*dict.fromkeys(call.site for call in own if call.site not in spared)]

        def harm(moved: Sequence[str]) -> str | None:
            return self._harm(_sparing(self.calls, [*spared, *sorted({*sites} - {*moved})]))

        if not sites or not (of_all := harm(sites)):
            return {}
        if 1 < len(sites) <= _MOST_ALONE:
            found = {site: why for site in sites if (why := harm([site]))}
            rest = [site for site in sites if site not in found]
            if not rest or not harm(rest):
                return found
        return dict.fromkeys(sites, of_all)

    def _harm(self, redraw: Redraw) -> str | None:
        """What goes wrong with these seeds moved. It takes two trials, and more only in doubt."""
        state, first, failures = self.trials.state, self.first, 0
        good = self.done[redraw] = []
        while True:
            seed = state.seed("redraw", redraw, len(good) + failures)
            trial = self.trials.run(self.budget, 0, "probe", first.split, seed, redraw=redraw)
            if trial.score is None:
                if (failures := failures + 1) > 1:  # once may be a rare crash
                    return "the trial fails with another"
                continue
            if not good and self._other_items(trial):
                return "another changes which items are scored"
            good.append(trial)
            if len(good) > 1:
                scores = [one.score or 0.0 for one in good]
                if (distance := _distance(first.score or 0.0, scores)) <= _WITHIN_NOISE:
                    return None
                # Scores that take few values may tie by chance, which shows no lack of noise.
                sure = math.isfinite(distance) or len(good) == max(_BEYOND_NOISE)
                if sure and distance > _BEYOND_NOISE[len(good)]:
                    before, after = first.score or 0.0, statistics.fmean(scores)
                    return f"others take the score from {number(before)} to {number(after)}"

    def _other_items(self, trial: Measured) -> bool:
        state = self.trials.state

        def scored(one: Measured) -> object:
            outcome = state.outcome(one)
            return {*(outcome.items or ())}, outcome.rows if state.task.sealed else None

        if scored(trial) == scored(self.first):
            return False
        # JUMAR_SEED itself may choose the items, so only the same one gives a fair comparison.
        pinned = self.trials.run(self.budget, state.version(0), "probe", trial.split, trial.seed)
        return scored(trial) != scored(pinned)


def _distance(pinned: float, scores: Sequence[float]) -> float:
    gap = abs(pinned - statistics.mean(scores))
    spread = statistics.stdev(scores) * math.sqrt(1 + 1 / len(scores))
    return 0.0 if gap <= 1e-9 * abs(pinned) else gap / spread if spread else math.inf
