"""From paired trials to one of the four verdicts, and the sentence that explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jumar._kernel.ledger.records import Verdict
from jumar._kernel.task import Files, Task
from jumar._text import count, number
from jumar._verdict.paired import Pair, PairedStats, VarianceSource, mean, sign_test
from jumar._verdict.pinned_seeds import find_pin


@dataclass(frozen=True, kw_only=True)
class InterimVerdict:
    ruling: Verdict
    message: str
    decided: bool = False
    """Whether more pairs are not needed."""
    original: float | None = None
    result: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None


def rule(
    pairs: Sequence[Pair], task: Task, files: Files, level: float, tried: int
) -> InterimVerdict:
    """Judge the submission `files` at one look. The search tried `tried` candidates."""
    broke = sum(p.submission.score is None and p.original.score is not None for p in pairs)
    mended = sum(p.original.score is None and p.submission.score is not None for p in pairs)
    if any(pair.complete for pair in pairs):
        evidence = PairedStats(pairs, task)
        finding = replace(
            _Rules(evidence, task, files, level, tried).finding(),
            original=evidence.original,
            result=evidence.result,
            gain=evidence.gain,
        )
    else:
        finding = InterimVerdict(
            ruling="not_shown",
            message=f"In none of {count(len(pairs), 'pair')} did both programs give a score.",
            original=mean([pair.original.score for pair in pairs]),
            result=mean([pair.submission.score for pair in pairs]),
        )
    if sign_test(broke, mended) <= level:
        message = (
            f"The submission fails significantly more often than the original: it alone failed in "
            f"{broke} of {len(pairs)} pairs, and the original alone in {mended}."
        )
        return replace(finding, ruling="worse", message=message, decided=True)
    return finding


@dataclass(frozen=True)
class _Rules:
    evidence: PairedStats
    task: Task
    files: Files
    level: float
    tried: int

    def finding(self) -> InterimVerdict:
        evidence, task = self.evidence, self.task
        if task.exact and not evidence.seeds:
            exactly = f"{self._change}, an exact gain of {number(evidence.gain)}."
            ruling = self._side(evidence.gain, evidence.gain)
            if ruling == "not_shown":
                exactly += f" Any gain above {number(task.min_gain)} would have counted."
            return InterimVerdict(
                ruling=ruling, message=exactly, interval=(evidence.gain, evidence.gain)
            )
        items = evidence.items if task.unseen and not task.exact else None
        sources = [source for source in (evidence.seeds, items) if source]
        if not sources:
            return self._by_the_number(self._pinned() or self._no_interval())
        interval = evidence.interval(sources, self.level)
        if interval is None:
            return self._by_the_number(self._pinned() or self._too_few(sources))
        ruling = self._side(*interval)
        message = (
            f"{self._change}, a gain of {number(evidence.gain)} ({100 * (1 - 2 * self.level):.3g}% "
            f"interval {number(interval[0])} to {number(interval[1])}; {self._basis(sources)})."
        )
        if ruling == "not_shown":
            message += self._sensitivity(sources)
        elif doubt := self._pinned():
            return replace(self._by_the_number(doubt), decided=True)
        elif ruling == "improved" and (doubt := self._other_doubt(items)):
            return self._by_the_number(doubt)  # more pairs may yet dispel it
        return InterimVerdict(
            ruling=ruling, message=message, interval=interval, decided=ruling != "not_shown"
        )

    def _side(self, low: float, high: float) -> Verdict:
        bar = self.task.min_gain + self.evidence.tolerance
        return "improved" if low > bar else "worse" if high < -bar else "not_shown"

    def _by_the_number(self, doubt: str) -> InterimVerdict:
        """Where the set-up cannot tell a difference from luck, there is no honest interval."""
        ruling = self._side(self.evidence.gain, self.evidence.gain)
        if ruling == "not_shown":
            message = f"{self._change}, so no gain above {number(self.task.min_gain)} was seen."
            return InterimVerdict(ruling=ruling, message=f"{message} {doubt}")
        return InterimVerdict(
            ruling="better_here" if ruling == "improved" else ruling,
            message=f"{self._change}, but this set-up cannot tell that from luck. {doubt}",
        )

    @property
    def _change(self) -> str:
        old, new = self.evidence.original, self.evidence.result
        return f"{self.task.final.metric} went from {number(old, new)} to {number(new, old)}"

    def _basis(self, sources: Sequence[VarianceSource]) -> str:
        sizes = [count(len(self.evidence.differences), "pair")]
        sizes += [count(len(s.differences), s.unit) for s in sources if s.unit != "pair"]
        return f"{' and '.join(sizes)} on the {self.task.final_split} split"

    def _sensitivity(self, sources: Sequence[VarianceSource]) -> str:
        detectable = number(self.evidence.detectable(sources, self.level))
        bar = f" The bar is min_gain = {number(self.task.min_gain)}." if self.task.min_gain else ""
        few = f" {self._too_few(sources)}" if self.evidence.unproven(sources, self.level) else ""
        return f"{bar} A true gain of {detectable} would be detected four times in five.{few}"

    def _pinned(self) -> str | None:
        evidence, task = self.evidence, self.task
        for who, files, repeats in (
            ("submission", self.files, evidence.submission_repeats),
            ("original", task.original, evidence.original_repeats),
        ):
            if pin := find_pin(task, files, repeats=repeats):
                return (
                    f"The {who} fixes its seed ({pin}), so reruns cannot show its luck. Take the "
                    'seed from the JUMAR_SEED variable there; or set noise = "reruns" if that seed '
                    "does not affect the score."
                )
        return None

    def _other_doubt(self, sealed_items: VarianceSource | None) -> str | None:
        evidence, task = self.evidence, self.task
        if task.exact or sealed_items:
            return None
        if evidence.submission_repeats and task.noise == "seeds":
            return (
                "The submission's score is the same on every seed while the original's varies, "
                "as if it had pinned a lucky one. Have it draw on JUMAR_SEED, or report `items` "
                "on a sealed split."
            )
        if evidence.seeds and evidence.items:
            # Seen items never support a gain, but they can refute one: the best of many
            # candidates fits them by chance, and it does so on every seed.
            both = evidence.interval([evidence.seeds, evidence.items], self.level / self.tried)
            if both is None or both[0] <= task.min_gain:
                return (
                    f"The best of {count(self.tried, 'candidate')} could fit the items that the "
                    "search saw this well by chance. Add a [sealed] split with other items."
                )
        return None

    def _no_interval(self) -> str:
        if self.evidence.items:
            return (
                "The score repeats exactly, and the search saw these items, so they are no "
                "evidence. Add a [sealed] split with other items."
            )
        return (
            "The score repeats exactly and no `items` add up to it, so it has no interval. Take "
            "randomness from JUMAR_SEED, or report `items` on a [sealed] split, or set "
            "exact = true in jumar.toml if this number is itself the objective."
        )

    def _too_few(self, sources: Sequence[VarianceSource]) -> str:
        source = self.evidence.unproven(sources, self.level)
        assert source
        wins, losses = (int((side * source.differences > 0).sum()) for side in (1, -1))
        return (
            f"All differences are of one size, and {count(wins, 'win')} to {losses} lost are too "
            f"few for an exact sign test. Use more {source.unit}s."
        )
