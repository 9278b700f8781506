"""One step of the search over a candidate's constants.

Most steps let Optuna move a few constants from where the leader has them, since moving dozens at
once nearly always breaks something. Some are probes, which move many doubtful constants at once.
A change that may do nothing runs on its parent's seed, where that gives the very same score.
All is rebuilt from the history, so there is no state to keep.
"""

import math
from collections.abc import Iterator

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution

from jumar import Candidate, Knob, Lab

from .evidence import Change, Crashes, Values, chances

# These comments give the ranges within which `jumar evolve` tunes the tuner itself.
FEWEST_KNOBS = 1  # tune: 1..4
MOST_KNOBS = 3  # tune: 1..7
RANDOM_STEPS = 8  # tune: 1..12
MEMORY, DRAWS = 120, 30  # tune: off
DEAD, SECOND_LOOK = 0.06, 30  # tune: off
"""A constant with a smaller chance of an effect is left out; from this step, probes take it in."""

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Tuning:
    """The candidates that differ from `base` only in its constants."""

    def __init__(self, lab: Lab, base: Candidate) -> None:
        self.lab, self.base, self.space = lab, base, lab.constants(base)
        self.knobs, self.start = self.space.knobs, self.space.values
        # The first and the latest, so that a step costs no more late in a long run.
        everyone = lab.candidates
        kept = [*everyone[:MEMORY], *everyone[max(MEMORY, len(everyone) - 3 * MEMORY) :]]
        self.changes = [self._change(c) for c in kept if c.tags.get("base") == base.id]
        self.chance = chances(self.knobs, self.changes, lab.noise)
        self.crashes = Crashes(self.changes)

    @property
    def leader(self) -> Candidate:
        """Never one whose change did nothing, however lucky its seed."""
        idle = {change.child.id for change in self.changes if change.identical and change.same_seed}
        best = self.lab.best
        if best.id not in idle and (
            best.id == self.base.id or best.tags.get("base") == self.base.id
        ):
            return best
        ours = [c.child for c in self.changes if c.child.ok and c.child.id not in idle]
        return max([self.base, *ours], key=lambda candidate: candidate.gain or 0)

    def step(self) -> Candidate | None:
        """Propose and measure a candidate. None if nothing is left to try."""
        tried = [self.start, *(self.values(change.child) for change in self.changes)]
        for parent, values, probe in self._draws():
            if values in tried or self.lab.random.random() < self.crashes.risk(values):
                continue
            was = self.values(parent)
            moved = [knob for knob in self.knobs if values[knob.key] != was[knob.key]]
            idea = ", ".join(f"{knob.name} = {values[knob.key]}" for knob in moved)
            changed = {key: value for key, value in values.items() if value != self.start[key]}
            same_seed = probe or math.prod(1 - self.chance[knob.key] for knob in moved) > DEAD
            child = self.lab.propose(
                parent,
                self.space.files(values),
                idea=f"Does this have any effect? {idea}" if probe else idea,
                tags={
                    "base": self.base.id,
                    "values": changed,
                    "probe": probe,
                    "same_seed": same_seed,
                },
                same_seed=same_seed,
            )
            if not self._change(child).identical:
                self.lab.settle(child)
            return child
        return None

    def values(self, candidate: Candidate) -> Values:
        ours = candidate.tags.get("base") == self.base.id
        return {**self.start, **(candidate.tags["values"] if ours else {})}

    def _change(self, child: Candidate) -> Change:
        parent = self.lab.candidate(child.parent or 0)
        before, after = self.values(parent), self.values(child)
        keys = [key for key in after if after[key] != before[key]]
        return Change(parent, child, {k: before[k] for k in keys}, {k: after[k] for k in keys})

    def _draws(self) -> Iterator[tuple[Candidate, Values, bool]]:
        """Parents and values, each with whether it is a probe, from the most wanted on."""
        group, leader = self._group(), self.leader
        for _ in range(DRAWS // 3 if group else 0):
            far = {knob: self._far(knob) for knob in group}
            yield self.base, self.space.moved(self.start, far), True
        floor = DEAD * max(self.chance.values())
        alive = [knob for knob in self.knobs if self.chance[knob.key] >= floor]
        # What has turned out to do nothing goes back to how it was, and so out of the diff.
        now = self.start | {knob.key: self.values(leader)[knob.key] for knob in alive}
        for draw in range(4 * DRAWS):
            chosen = self._choose(alive if draw < 3 * DRAWS else self.knobs)
            positions = {knob: self.lab.random.random() for knob in chosen}
            values = self.space.moved(
                now, self._suggest(chosen, now) if draw < DRAWS // 3 else positions
            )
            if values != now:
                yield leader, values, False

    def _group(self) -> list[Knob]:
        """The constants to probe: about as likely as not to be all dead. Empty if it is no time to.

        Probes that find nothing dead, as where scores never repeat, soon use up their allowance.
        """
        lab, chance = self.lab, self.chance
        probes = [change for change in self.changes if change.is_probe]
        found = sum(probe.odds_of_no_effect(lab.noise, repeatable=False) > 2 for probe in probes)
        if lab.step % 2 == 0 or len(probes) >= 2 + 2 * found + lab.step // 15:
            return []
        floor = DEAD if lab.step < SECOND_LOOK else DEAD / 6
        doubtful = [k for k in self.knobs if floor < chance[k.key] < 0.75]
        doubtful = [k for k in doubtful if self.crashes.trust(k.key) > 0.3]
        # Steps that run at once should not all probe the same constants.
        doubtful.sort(key=lambda knob: chance[knob.key] * lab.random.uniform(1, 1.2))
        group, all_dead = list[Knob](), 1.0  # tune: off
        for knob in doubtful:
            if group and all_dead * (1 - chance[knob.key]) < 0.35:
                break
            group.append(knob)
            all_dead *= 1 - chance[knob.key]
        # With no noise, every trial is as good as a probe of a few.
        return group if all_dead < 0.9 and (lab.noise or len(group) > MOST_KNOBS) else []

    def _far(self, knob: Knob) -> float:
        """A position far enough from the constant's own for any effect to show."""
        here = min(max(knob.position(knob.value, knob.value), 0), 1)
        distance = self.lab.random.uniform(0.25, 0.5)
        return self.lab.random.choice(
            [x for x in (here - distance, here + distance) if 0 <= x <= 1]
        )

    def _choose(self, knobs: list[Knob]) -> list[Knob]:
        def weight(knob: Knob) -> float:
            return knob.importance * self.chance[knob.key] ** 2 * self.crashes.trust(knob.key)

        random, weights = self.lab.random, {knob: weight(knob) for knob in knobs}
        # Where few are worth moving, more at once would only bring in the dead or the fragile.
        most = min(MOST_KNOBS, sum(w >= max(weights.values()) / 40 for w in weights.values()))
        order = sorted(knobs, key=lambda knob: random.expovariate(weights[knob]))
        return order[: random.randint(min(FEWEST_KNOBS, most), most)]

    def _suggest(self, knobs: list[Knob], now: Values) -> dict[Knob, float]:
        """Optuna's next position for each, from the candidates that lie within these ranges."""
        space: dict[str, BaseDistribution] = {knob.key: FloatDistribution(0, 1) for knob in knobs}
        sampler = optuna.samplers.TPESampler(
            seed=self.lab.random.getrandbits(31), n_startup_trials=RANDOM_STEPS
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        unheard = ("duplicate", "unusable", "unmeasured")
        heard = [c.child for c in self.changes if c.child.status not in unheard and not c.identical]
        history = [self.base, *heard[-MEMORY:]]
        worst = min(c.gain for c in history if c.gain is not None)
        for candidate in history:
            values = self.values(candidate)
            had = {knob.key: knob.position(values[knob.key], now[knob.key]) for knob in knobs}
            if all(-0.1 <= position <= 1.1 for position in had.values()):
                had = {key: min(max(position, 0), 1) for key, position in had.items()}
                gain = worst - 1 if candidate.gain is None else candidate.gain  # a failure is last
                study.add_trial(optuna.create_trial(params=had, distributions=space, value=gain))
        drawn = study.ask(space).params
        return {knob: drawn[knob.key] for knob in knobs}
