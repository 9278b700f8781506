"""Explaining one candidate of a run, on the public split."""

import math
import random
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from jumar._kernel.budget import Budget
from jumar._kernel.edits.classify import change_between
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.errors import BudgetExhausted, InputError
from jumar._kernel.ledger.records import Commit, Explained, Kind, Measured, Part, Proposed
from jumar._kernel.ledger.state import State, identity
from jumar._kernel.plan import TrialCost, original_price
from jumar._kernel.trials import Trials
from jumar._text import count, dollars, duration
from jumar._verdict.attribution.designs import Elimination, Evidence, RandomSubsets, falls_short
from jumar._verdict.attribution.fit import Effect, fit
from jumar._verdict.attribution.needs import Subset
from jumar._verdict.attribution.pieces import Pieces

TRIALS_FOR_A_PART = 8
_CHECKS = 3
"""Trials of the kept parts alone, since effects may not add up."""
_RUINED = 3
"""A score so many times the whole gain below the original's counts as a failure."""
_COSTLIER, _LEAST_SECONDS = 1.2, 0.25
_INTERACT = (
    "The parts' effects do not add up: together, those that seem to help lose much of the gain. "
    "So none is dropped, and each effect is only an average over the subsets that were tried."
)
_KINDS: dict[str, Kind] = {"structural": "mechanism", "constants": "parameters"}


class Attribution:
    def __init__(self, state: State, candidate: int, most: int | None = None) -> None:
        self._state, self._candidate, self._pieces = state, candidate, Pieces(state, candidate)
        self.size = len(self._pieces.all)
        self._repeats = state.history.noise == 0
        usual = 2 * self.size + 2 if self._repeats else TRIALS_FOR_A_PART * self.size
        self._given, self._most = most, most or usual
        self._floor = -math.inf
        self._done: list[tuple[Subset, Measured]] = []

    def estimate(self, slots: int) -> str:
        state = self._state
        own = [t for t in state.trials[self._candidate] if (t.split, t.status) == ("public", "ok")]
        price = TrialCost.of(own) if own else original_price(state, "public")
        cost = f" and {dollars(self._most * price.cost)}" * bool(price.cost)
        return (
            f"The change has {count(self.size, 'part')}. Explaining it takes up to {self._most} "
            f"public trials, in about {duration(self._most * price.seconds / slots)}{cost}."
        )

    def single(self) -> Explained:
        """With one part there is nothing to measure: its effect is the verdict's gain."""
        verdict = self._state.verdict
        gain, interval = (verdict.gain, verdict.interval) if verdict else (None, None)
        whole = frozenset(range(self.size))
        part = self._part(1, whole, gain, interval, (), True, self._kind(whole))
        said = "The change is a single part, so its effect is the verdict's gain."
        return Explained(candidate=self._candidate, parts=(part,), message=said)

    def run(self, trials: Trials, budget: Budget) -> Explained:
        """Repeats no recorded trial. A smaller change that keeps the gain becomes a candidate."""
        evidence = Evidence(
            self.size, lambda subsets: self._measure(trials, budget, subsets), self._pieces.kinship
        )
        evidence.add([evidence.whole] * 2)
        if not evidence.ran:
            why = self._done[0][1].reason if self._done else "The budget is too small."
            raise InputError(f"The whole change could not be measured on the public split. {why}")
        state, whole = self._state, statistics.fmean(evidence.values)
        original = state.task.public.sign * statistics.fmean(state.history.candidates[0].scores)
        self._floor = original - max(_RUINED * abs(whole - original), 10 * state.history.noise)
        if self._repeats and len({*evidence.values}) == 1:
            effects, kept = Elimination().run(evidence)
            holds = True
        else:
            most = self._given or TRIALS_FOR_A_PART * self.size
            self._most = most - _CHECKS * (most >= 4 * self.size)
            rng = random.Random(state.seed("explain", self._candidate))
            effects, kept = RandomSubsets(rng).run(evidence)
            self._most = most
            if 0 < len(kept) < self.size:
                evidence.add([kept] * _CHECKS)
            holds = not falls_short(evidence, kept, whole - original)
        kept = kept if holds else evidence.whole
        if evidence.failed and not any(0 < len(subset) < self.size for subset in evidence.ran):
            effects, kept = {evidence.whole: None}, evidence.whole
        parts = self._parts(evidence, effects, kept)
        return Explained(
            candidate=self._candidate,
            parts=parts,
            trials=len(self._done),
            message=_message(parts, evidence) if holds else _INTERACT,
            trimmed=self._propose(trials, budget, kept) if 0 < len(kept) < self.size else None,
            commits=self._commits([*effects], parts),
        )

    def _measure(
        self, trials: Trials, budget: Budget, subsets: Sequence[Subset]
    ) -> list[float | None]:
        state, first = self._state, len(self._done)
        results: dict[int, Measured] = {}

        def measure(at: int) -> None:
            seed = state.seed("explain", self._candidate, first + at, sorted(subsets[at]))
            version = self._pieces.version(subsets[at])
            results[at] = trials.run(budget, version, "explain", "public", seed)

        with suppress(BudgetExhausted):
            trials.each(budget, measure, range(min(len(subsets), self._most - first)))
        ended = next(at for at in range(len(subsets) + 1) if at not in results)
        self._done += [(subsets[at], results[at]) for at in range(ended)]
        scores = [results[at].score for at in range(ended)]
        signed = (None if score is None else state.task.public.sign * score for score in scores)
        return [None if value is None or value < self._floor else value for value in signed]

    def _parts(
        self, evidence: Evidence, effects: dict[Subset, Effect | None], kept: Subset
    ) -> tuple[Part, ...]:
        groups, parts = [*effects], []
        for number, (group, effect) in enumerate(effects.items(), 1):
            needed = {used for user, used in evidence.needs.rules if user in group} - group
            needs = tuple(at for at, other in enumerate(groups, 1) if other & needed)
            kind = "compute" if self._costs_more(groups, group) else self._kind(group)
            size, span = (effect.size, effect.interval) if effect else (None, None)
            parts.append(self._part(number, group, size, span, needs, group <= kept, kind))
        ideas = [part.idea for part in parts]
        return tuple(
            replace(part, idea=f"{_first_line(part.diff)} ({part.idea})")
            if ideas.count(part.idea) > 1
            else part
            for part in parts
        )

    def _part(
        self,
        number: int,
        group: Subset,
        effect: float | None,
        interval: tuple[float, float] | None,
        needs: tuple[int, ...],
        kept: bool,
        label: Kind,
    ) -> Part:
        state, steps = self._state, self._pieces.steps(group)
        diff = unified_diff(state.task.original, self._pieces.version(group).files)
        searched = (state.proposals[step] for step in steps if state.proposals[step].origin)
        idea = " ".join(dict.fromkeys(one.idea for one in searched)).strip() or _first_line(diff)
        return Part(number, idea, diff, effect, interval, needs, kept, label)

    def _kind(self, group: Subset) -> Kind:
        change = change_between(self._state.task.original, self._pieces.version(group).files)
        return _KINDS.get(change, "cosmetic")

    def _costs_more(self, groups: list[Subset], group: Subset) -> bool:
        """Whether trials clearly take more time or money with it."""
        if self._state.task.speed:
            return False
        good = [(subset, trial) for subset, trial in self._done if trial.score is not None]
        subsets = [subset for subset, _ in good]
        for name, least in (("seconds", _LEAST_SECONDS), ("cost", 1e-6)):
            values = [math.log(getattr(trial, name) + least) for _, trial in good]
            if rise := fit(groups, subsets, values).effects[group]:
                rose = rise.size > math.log(_COSTLIER) and rise.size > 3 * rise.error
            else:  # too few trials for a regression
                known = dict(zip(subsets, values, strict=True))
                steps = [
                    known[s] - known[s - group] for s in known if group <= s and s - group in known
                ]
                rose = min(steps, default=0) > 2 * math.log(_COSTLIER)
            if rose:
                return True
        return False

    def _propose(self, trials: Trials, budget: Budget, kept: Subset) -> int | None:
        """None if it does not run, or fails the task's tests."""
        state, version = self._state, self._pieces.version(kept)
        files = {path: state.ledger.put(text) for path, text in sorted(version.files.items())}
        if (number := state.by_files.get(identity(files, version.modes))) is None:
            state.record(
                Proposed(
                    candidate=(number := len(state.proposals)),
                    parent=0,
                    files=files,
                    modes=dict(version.modes),
                    change=change_between(state.task.original, version.files),
                    idea=f"Candidate {self._candidate}, trimmed.",
                )
            )
        if state.history.candidates[number].status == "unmeasured":
            with suppress(BudgetExhausted):
                trials.run(budget, number, "explain", "public", state.seed("trimmed", number))
        return number if state.history.candidates[number].status in ("ok", "unmeasured") else None

    def _commits(self, groups: list[Subset], parts: tuple[Part, ...]) -> tuple[Commit, ...]:
        """Each part comes with those that it needs, and with those that need it."""
        sets: list[set[int]] = []
        for part in (part for part in parts if part.kept):
            joined = {part.id, *part.needs}
            joined = joined.union(*(other for other in sets if other & joined))
            sets = [*(other for other in sets if not other & joined), joined]
        state, commits, so_far = self._state, [], set[int]()
        for ids in sorted(sets, key=min):
            so_far = so_far.union(*(groups[number - 1] for number in ids))
            original, files = state.task.original, self._pieces.version(so_far).files
            changes = {
                path: state.ledger.put(files[path]) if path in files else None
                for path in {**original, **files}
                if files.get(path) != original.get(path)
            }
            commits.append(Commit(tuple(sorted(ids)), changes))
        return tuple(commits)


def _first_line(diff: str) -> str:
    lines = diff.split("\n")
    changed = [line for line in lines if line[:1] in "+-" and line[1:].strip()]
    heads = [line for line in changed if line.startswith(("+++ b/", "--- a/"))]
    body = sorted((line for line in changed if line[:3] not in ("+++", "---")), key=lambda s: s[0])
    return ": ".join([*(head[6:] for head in heads[:1]), *(" ".join(s.split()) for s in body[:1])])


def _message(parts: tuple[Part, ...], evidence: Evidence) -> str:
    if len(parts) == 1 and evidence.failed:
        return "The parts of this change cannot run apart, so it has no separate effects."
    if all(part.effect is None for part in parts):
        return "The budget was too small to measure any part. Give a larger one."
    if not any(part.interval and not part.interval[0] <= 0 <= part.interval[1] for part in parts):
        return "These trials show no clear effect of any part. More may: give a larger --trials."
    kept = sum(part.kept for part in parts)
    if not kept:
        return "No part shows a gain on the public split."
    unknown = sum(part.effect is None for part in parts)
    rest = f" {count(unknown, 'part')} could not be measured apart, and stayed." * bool(unknown)
    if kept == len(parts):
        return f"No part can be dropped.{rest}"
    whole = sum(part.effect or 0 for part in parts)
    share = sum(part.effect or 0 for part in parts if part.kept) / whole if whole > 0 else 1
    gain = f"about {share:.0%} of the gain" if share < 0.99 else "the gain"
    return f"{kept} of the {len(parts)} parts keep{'s' * (kept == 1)} {gain}.{rest}"
