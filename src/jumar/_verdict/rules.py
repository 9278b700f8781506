"""From paired trials to one of the four verdicts, and the sentences that explain it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from jumar._kernel.ledger.records import Claim, Scope, Verdict
from jumar._kernel.task import Task
from jumar._kernel.usage import SECONDS
from jumar._text import count, number
from jumar._verdict.layout import layout_luck
from jumar._verdict.plan import LEVEL, level_of
from jumar._verdict.statistics import failures
from jumar._verdict.statistics.intervals import Interval, Luck, detectable, mean
from jumar._verdict.statistics.paired import PairedStats
from jumar._verdict.statistics.pairs import Pair

_NO_CHANCE_TIES = 6
"""Where the score takes so many values, two programs do not always tie by chance."""
_SIGN_TEST_LOSS = 1.25
"""A sign test needs a gain that is larger by this factor than a t-test does."""


@dataclass(frozen=True, kw_only=True)
class InterimVerdict:
    verdict: Verdict
    lead: str
    """The first sentence, without its full stop."""
    details: str = ""
    settled: bool = False
    """Whether more pairs could not change it."""
    claim: Claim | None = None
    holds_for: Scope = "this_data"
    original: float | None = None
    result: float | None = None
    gain: float | None = None
    mean_gain: float | None = None
    interval: Interval | None = None
    confidence: float | None = None

    @property
    def better(self) -> bool:
        return self.verdict in ("improved", "better_here")

    def withheld(self, verdict: Verdict, lead: str, reason: str) -> "InterimVerdict":
        """The same figures, under a smaller claim."""
        details = f"{reason} {self.details}".strip()
        return replace(self, verdict=verdict, lead=lead, details=details, claim=None)


@dataclass(frozen=True)
class Rules:
    task: Task
    planned: int
    tried: int = 1
    """How many candidates the search chose from."""
    earlier: int = 0
    """How many other submissions have been judged on this sealed split."""
    pinned: Callable[[], str | None] = field(default=lambda: None)
    """Why reruns do not show the luck of a seed, if they do not."""
    retries: int = 0
    """How many verdicts on this same change have shown no gain."""

    def level(self, stats: PairedStats, level: float) -> float:
        """A claim about new data gets less of it with each use of the sealed split."""
        level *= level_of(self.retries) / LEVEL
        return level * level_of(self.earlier) / LEVEL if self.new_data(stats) else level

    def new_data(self, stats: PairedStats) -> bool:
        return self.task.unseen and bool(stats.samples)

    def decide(
        self, pairs: Sequence[Pair], claim: Literal["average", "typical"], level: float
    ) -> InterimVerdict:
        if not any(pair.complete for pair in pairs):
            found = InterimVerdict(
                verdict="not_shown",
                lead=f"In none of {count(len(pairs), 'pair')} did both programs give a score",
                original=mean(pair.original.score for pair in pairs),
                result=mean(pair.submission.score for pair in pairs),
            )
        else:
            stats = PairedStats(pairs, self.task)
            found = replace(
                _Reading(self, stats, claim, level).verdict(),
                holds_for="new_data" if self.new_data(stats) else "this_data",
                original=stats.original,
                result=stats.result,
                mean_gain=stats.gain,
            )
        if failures.clearly_more(pairs, level):
            found = found.withheld("worse", "The submission fails more often", failures.told(pairs))
            return replace(found, settled=True)
        if failures.too_many(pairs) and found.better:
            lead = "No gain is claimed, as the submission sometimes fails"
            return replace(found.withheld("not_shown", lead, failures.told(pairs)), settled=False)
        return found


@dataclass(frozen=True)
class _Reading:
    """One look at the scores."""

    rules: Rules
    stats: PairedStats
    asked: Literal["average", "typical"]
    whole_level: float

    def verdict(self) -> InterimVerdict:
        stats, task = self.stats, self.rules.task
        if not stats.differences.any() and not (stats.data and stats.data.variance):
            pairs = count(len(stats.differences), "pair")
            lead = f"This change has no effect: {task.final.metric} is the same in all {pairs}"
            advice = "Check that the program uses what was changed, and that nothing overrides it."
            return InterimVerdict(
                verdict="not_shown",
                lead=lead,
                details=advice,
                gain=0.0,
                settled=stats.distinct >= _NO_CHANCE_TIES,
            )
        if task.exact and not stats.seeds:
            return self._exact()
        # A cap never raises a verdict: a difference within the reruns' noise stays not shown.
        noisy = self._interval(self._level) if stats.seeds else None
        if not (noisy and self._side(*noisy) == "not_shown") and (reason := self.rules.pinned()):
            return replace(self._by_the_number(reason), settled=True)
        if not stats.seeds and not self._data:
            return self._by_the_number(self._no_interval())
        if not (interval := self._interval(self._level)):
            return self._by_the_number(self._too_few())
        found = self._with_interval(interval)
        if found.verdict == "improved" and (reason := self._other_luck()):
            return self._by_the_number(reason)  # more pairs may yet dispel it
        return found

    @cached_property
    def _level(self) -> float:
        return self.rules.level(self.stats, self.whole_level)

    @property
    def _data(self) -> Luck | None:
        """Data that the search saw is no evidence."""
        return self.stats.data if self.rules.new_data(self.stats) else None

    @property
    def _claim(self) -> Literal["average", "typical"]:
        return self.asked if self.stats.seeds else "average"

    def _interval(self, level: float) -> Interval | None:
        stats = self.stats
        of = stats.typical if self._claim == "typical" else stats.average
        interval = of(level, self._data)
        if interval and self._data and stats.tally(level):
            return (
                None if interval[0] == interval[1] else (min(interval[0], 0), max(interval[1], 0))
            )
        return interval

    def _side(self, low: float, high: float) -> Verdict:
        bar = self.rules.task.min_gain + self.stats.tolerance
        return "improved" if low > bar else "worse" if high < -bar else "not_shown"

    def _with_interval(self, interval: Interval) -> InterimVerdict:
        stats, level = self.stats, self._level
        # Earlier verdicts make a gain harder to show, but never a loss.
        if (plain := self._interval(self.whole_level)) and self._side(*plain) == "worse":
            interval, level = plain, self.whole_level
        verdict, typical = self._side(*interval), self._claim == "typical"
        gain, details = stats.median if typical else stats.gain, ""
        if verdict == "improved" and self._side(stats.gain, stats.gain) != "improved":
            verdict = "not_shown"
            details = f" Most pairs gain, but their mean gain is {number(stats.gain)}."
        elif verdict == "not_shown":
            details = self._sensitivity()
        elif verdict == "improved":
            details = self._speed_up
        how = "on a typical seed" if typical else "on average"
        confidence = round(1 - 2 * level, 6)
        return InterimVerdict(
            verdict=verdict,
            lead=self._lead(verdict, how),
            details=(
                f"{self._change}, a {'median ' * typical}gain of {number(gain)} "
                f"({100 * confidence:.5g}% interval {number(interval[0])} to "
                f"{number(interval[1])}; {self._basis}).{details}"
            ),
            claim=self._claim if verdict == "improved" else None,
            gain=gain,
            interval=interval,
            confidence=confidence,
        )

    def _exact(self) -> InterimVerdict:
        gain, bar = self.stats.gain, number(self.rules.task.min_gain)
        verdict = self._side(gain, gain)
        needed = f" Any gain above {bar} would have counted." * (verdict == "not_shown")
        return InterimVerdict(
            verdict=verdict,
            lead=self._lead(verdict, "by an exact measure"),
            details=f"{self._change}, an exact gain of {number(gain)}.{needed}",
            claim="exact" if verdict == "improved" else None,
            gain=gain,
            interval=(gain, gain),
        )

    def _by_the_number(self, reason: str) -> InterimVerdict:
        """Where the set-up cannot tell a difference from luck, there is no honest interval."""
        gain, details = self.stats.gain, f"{self._change}. {reason}"
        if (verdict := self._side(gain, gain)) == "not_shown":
            return InterimVerdict(
                verdict=verdict, lead=self._lead(verdict, ""), details=details, gain=gain
            )
        lead = f"{self._direction(verdict)} here, but this set-up cannot tell that from luck"
        verdict = "better_here" if verdict == "improved" else verdict
        return InterimVerdict(verdict=verdict, lead=lead, details=details, gain=gain)

    def _lead(self, verdict: Verdict, how: str) -> str:
        if verdict == "not_shown":
            return "No gain was shown"
        where = (
            "on new data like the sealed split's"
            if self.rules.new_data(self.stats)
            else "on this data only"
        )
        return f"{self._direction(verdict)} {how}{f', {where}' * (verdict == 'improved')}"

    def _direction(self, verdict: Verdict) -> str:
        objective = self.rules.task.final
        higher = (objective.sign > 0) == (verdict == "improved")
        return f"{objective.metric} is {'higher' if higher else 'lower'}"

    @property
    def _change(self) -> str:
        old, new = self.stats.original, self.stats.result
        unit = " s" * (self.rules.task.final.metric == SECONDS)
        return f"The mean went from {number(old, new)}{unit} to {number(new, old)}{unit}"

    @property
    def _speed_up(self) -> str:
        """Only of Jumar's own clock, as a printed metric may be on any scale."""
        if self.rules.task.final.metric != SECONDS:
            return ""
        factor = number(self.stats.original / self.stats.result, 1)
        return f" By the means, it is {factor} times as fast."

    @property
    def _basis(self) -> str:
        data = f" and {self.stats.samples[0][0].described}" if self._data else ""
        pairs = count(len(self.stats.differences), "pair")
        return f"{pairs}{data} on the {self.rules.task.final_split} split"

    def _sensitivity(self) -> str:
        """What the whole plan would have found, also if it was stopped as hopeless."""
        stats, task, lucks = self.stats, self.rules.task, [self._data] if self._data else []
        if stats.seeds:
            pairs = max(self.rules.planned, len(stats.differences))
            share = (
                len(stats.differences) / pairs * _SIGN_TEST_LOSS ** (2 * (self._claim == "typical"))
            )
            lucks.append(Luck(stats.seeds.variance * share, pairs - 1))
        said = f" The bar is min_gain = {number(task.min_gain)}." * bool(task.min_gain)
        if least := detectable(lucks, self.rules.level(stats, LEVEL)):
            least += task.min_gain
            said += f" A true gain of about {least:.2g} would be detected four times in five."
        few = self._data and stats.tally(self._level)
        return (
            f"{said} {self._too_few()}"
            if few or len(stats.differences) < 6 * bool(stats.seeds)
            else said
        )

    def _other_luck(self) -> str | None:
        stats, task = self.stats, self.rules.task
        if task.exact:
            return None
        if (interval := self._interval(self._level)) and (
            reason := layout_luck(task, stats.original, interval)
        ):
            return reason
        if self._data:
            return None
        if stats.submission_repeats and task.noise == "seeds":
            return (
                "The submission's score is the same on every seed while the original's varies, "
                "as if it had pinned a lucky one. Have it draw on JUMAR_SEED, or report `items` "
                "on a sealed split."
            )
        # Seen items never support a gain, but they can refute one: the best of many candidates
        # fits them by chance, and it does so on every seed.
        level = self.whole_level / self.rules.tried
        if stats.data and (
            stats.average(level, stats.data)[0] <= task.min_gain or stats.tally(level)
        ):
            return (
                f"The best of {count(self.rules.tried, 'candidate')} could fit the items that the "
                "search saw this well by chance. Add a [sealed] split with other items."
            )
        return None

    def _no_interval(self) -> str:
        if self.stats.data:
            return (
                "The score repeats exactly, and the search saw these items, so they are no "
                "evidence. Add a [sealed] split with other items."
            )
        return (
            "The score repeats exactly and no `items` add up to it, so it has no interval. Report "
            "`items` or `predictions` on a [sealed] split, or set exact = true in jumar.toml if "
            "this number is itself the objective."
        )

    def _too_few(self) -> str:
        if self._data and (tally := self.stats.tally(self._level)):
            return (
                f"All differences are of one size, and {count(tally[0], 'win')} to {tally[1]} lost "
                "are too few for an exact sign test. Use more items or groups."
            )
        pairs = count(len(self.stats.differences), "pair")
        return f"{pairs} can show only a very clear gain. Allow more, with a larger budget."
