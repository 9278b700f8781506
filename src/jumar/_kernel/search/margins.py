"""Confirming that a candidate keeps its bounds, with room enough for the verdict to show it.

These trials are the verdict's in small: cold, beside the original's, but on the public split.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from jumar._kernel.bounds import Standing
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted
from jumar._kernel.ledger.records import Measured, Origin
from jumar._kernel.plan import MARGIN
from jumar._kernel.protocols import Outcome
from jumar._kernel.trials import Trials

_FEWEST, _MOST = 2, 12
_SHARE_OF_VERDICT = 4
_SAFE, _RIVALS = 0.95, 3
_ENOUGH_FOR_NOISE = 4

Values = dict[str, float]


@dataclass(frozen=True)
class Margins:
    trials: Trials
    budget: Budget

    @classmethod
    def before_verdict(cls, trials: Trials, whole: Budget) -> "Margins":
        """With what the search left, and the slack in the verdict's reserve."""
        plan = trials.state.plan
        assert plan
        time = whole.seconds_left - plan.verdict_seconds / MARGIN
        cost = max(whole.dollars_left - plan.verdict_cost / MARGIN, 0.0)
        return cls(trials, Budget(Limits(cost=cost, time=time), whole))

    def check_leader(self, candidate: int, origin: Origin) -> None:
        """One trial over a bound may be jitter. But a search must not build on one that is not."""
        state = self.trials.state
        if not state.task.require or self._leader != candidate:
            return
        while (leader := self._leader) and not _within(self._at_first_sight(leader)):
            made = state.proposals[leader].origin
            if leader != candidate and made and made[0] in state.open_steps:
                break  # its own step may be confirming it just now
            self._confirm(leader, _within, origin if leader == candidate else None)
            if state.history.candidates[leader].ok:
                break

    def safest(self, choose: Callable[[], int]) -> int:
        """The agent's pick, unless another is expected to bring more through the verdict."""
        state = self.trials.state
        while (chosen := choose()) and state.task.require:
            standings = self._confirm(chosen, self._safe)
            if state.history.candidates[chosen].ok:
                return self._or_a_rival(chosen, standings) if standings else chosen
        return chosen

    def _or_a_rival(self, chosen: int, standings: Sequence[Standing]) -> int:
        state = self.trials.state
        if self._chance(standings) >= _SAFE:
            return chosen
        gains = {key: one.gain or 0.0 for key, one in state.history.candidates.items() if one.ok}
        worth = {chosen: max(gains[chosen], 0.0) * self._chance(standings)}
        hopes = {
            key: gain * self._chance(self._at_first_sight(key), standings)
            for key, gain in gains.items()
            if key != chosen and gain > worth[chosen]
        }
        for key in sorted(hopes, key=lambda key: -hopes[key])[:_RIVALS]:
            if hopes[key] > max(worth.values()):
                found = self._confirm(key, self._safe) or self._at_first_sight(key)
                if state.history.candidates[key].ok:
                    worth[key] = gains[key] * self._chance(found, standings)
        if (safest := max(worth, key=lambda key: worth[key])) != chosen:
            edge = min(standings, key=lambda standing: self._chance([standing]))
            state.warn(
                f"Candidate {chosen} scores better, but is at the edge of a bound, so candidate "
                f"{safest} is submitted. {edge.told}"
            )
        return safest

    def _confirm(
        self, candidate: int, enough: Callable[[list[Standing]], bool], origin: Origin | None = None
    ) -> list[Standing]:
        """Measure it until it fails, or that is enough. Empty if the budget allows no trial."""
        state, pairs = self.trials.state, list[tuple[Values, Values]]()
        relative = any(bound.relative for bound in state.task.require)
        run = partial(self.trials.run, self.budget, phase="probe", split="public", origin=origin)

        def broken(original: Values, outcome: Outcome) -> str | None:
            standings = self._standings([*pairs, (outcome.metrics, original)])
            return next((standing.told for standing in standings if standing.broken), None)

        with suppress(BudgetExhausted):
            for n in range(min(max(self._pairs // _SHARE_OF_VERDICT, _FEWEST), _MOST)):
                seed = state.seed("margin", candidate, n)
                theirs = run(0, seed=seed) if relative else None
                if theirs and theirs.status != "ok":
                    continue
                original = self._metrics(theirs) if theirs else {}
                ours = run(candidate, seed=seed, check=partial(broken, original))
                if ours.status != "ok":
                    break
                pairs.append((self._metrics(ours), original))
                if enough(self._standings(pairs)):
                    break
        return self._standings(pairs)

    def _safe(self, standings: Sequence[Standing]) -> bool:
        """A few trials may understate the noise by much."""
        size = len(standings[0].values)
        chances = (s.chance(self._pairs, s.noise * (1 + 3 / math.sqrt(size))) for s in standings)
        needed = _ENOUGH_FOR_NOISE if any(one.noise for one in standings) else _FEWEST
        return size >= needed and math.prod(chances) >= _SAFE

    def _at_first_sight(self, candidate: int) -> list[Standing]:
        state = self.trials.state
        return self._standings([(state.fetch(candidate, "metrics"), state.fetch(0, "metrics"))])

    def _standings(self, pairs: Sequence[tuple[Values, Values]]) -> list[Standing]:
        return [
            Standing(
                bound,
                [ours[bound.metric] for ours, _ in pairs],
                [theirs[bound.metric] if bound.relative else 0.0 for _, theirs in pairs],
            )
            for bound in self.trials.state.task.require
            if pairs
        ]

    def _chance(self, standings: Sequence[Standing], like: Sequence[Standing] = ()) -> float:
        """That the verdict finds all kept. One trial shows no noise, so `like` lends its own."""
        return math.prod(
            one.chance(self._pairs, (one if len(one.values) > 1 else other).noise)
            for one, other in zip(standings, like or standings, strict=True)
        )

    def _metrics(self, trial: Measured) -> Values:
        return self.trials.state.outcome(trial).metrics

    @property
    def _leader(self) -> int:
        with self.trials.state.lock:
            return self.trials.state.history.best.id

    @property
    def _pairs(self) -> int:
        plan = self.trials.state.plan
        assert plan
        return max(plan.looks[-1].pairs, 1)


def _within(standings: Sequence[Standing]) -> bool:
    return all(standing.within for standing in standings)
