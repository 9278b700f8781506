"""What each edit is worth, judged from all the trials that had it.

A candidate's true score is taken to be the sum of its edits' effects. So a child's trial also says
how good its parent is, and an edit that helped one version is expected to help another.
"""

import math
import statistics

import numpy as np

from jumar import Candidate, Lab

WINDOW = 150
"""It looks at so many of the latest candidates, and the best. So a step costs no more later on."""
SURPRISE = 2.5
"""An effect that is so many standard deviations from the usual is believed as it was seen."""
INTERACTION = 0.3
"""How far edits that are carried together may miss their sum, in units of one edit's spread."""


def recent(lab: Lab) -> list[Candidate]:
    """Oldest first, without the original."""
    best, latest = lab.best, [c for c in lab.candidates[-WINDOW:] if c.id]
    return [best, *latest] if best.id and best.id < latest[0].id else latest


class Effects:
    """Of the candidates that have a score. Higher is better, and the original is at about 0."""

    def __init__(self, lab: Lab) -> None:
        self.lab, sign = lab, 1 if lab.task.direction == "max" else -1
        self.scored = [c for c in (lab.candidate(0), *recent(lab)) if c.ok]
        self.place = {c.id: at for at, c in enumerate(self.scored)}
        seen = sign * np.array([math.fsum(c.scores) / len(c.scores) for c in self.scored])
        seen -= seen[0]
        self.has, below = self.edits()
        fresh = [at for at, c in enumerate(self.scored) if below[at] >= 0 and is_edit(c)]
        self.edited = [self.scored[at] for at in fresh]
        self.jumps = seen - seen[below]
        tuned = [at for at in fresh if self.scored[at].tags.get("role") == "tune"]
        jumps = [float(self.jumps[at]) for at in fresh if at not in tuned]
        self.drift, self.spread = usual(jumps, lab.noise)
        errors = np.array([lab.noise**2 / len(c.scores) for c in self.scored])
        if lab.noise:
            self.infer(seen, errors, fresh, below)
        else:
            self.values, self.effects = seen, np.linalg.solve(self.has, seen)
            self.doubts = np.zeros_like(self.has)

    def edits(self) -> tuple[np.ndarray, list[int]]:
        """Which edits each candidate has, and its nearest known ancestor; -1 if it has none."""
        has, below = np.eye(len(self.scored)), []
        for at, candidate in enumerate(self.scored):
            above = candidate.parent
            while above and above not in self.place and not self.lab.candidate(above).ok:
                above = self.lab.candidate(above).parent  # it mended a failure
            below.append(self.place.get(-1 if above is None else above, -1))
            if below[at] >= 0:
                has[at] += has[below[at]]
                for key, present in (("added", 1), ("undone", 0)):
                    has[
                        at, [self.place[e] for e in candidate.tags.get(key, ()) if e in self.place]
                    ] = present
        return has, below

    def infer(
        self, seen: np.ndarray, errors: np.ndarray, fresh: list[int], below: list[int]
    ) -> None:
        prior, widths = np.zeros(len(seen)), np.full(len(seen), INTERACTION * self.spread)
        prior[fresh], widths[fresh] = self.drift, self.spread
        roots = [at for at, above in enumerate(below) if above < 0]
        prior[roots], widths[roots] = seen[roots], 10 * (self.spread + self.lab.noise)
        misses = np.abs(np.linalg.solve(self.has, seen) - prior)
        far = misses > SURPRISE * np.hypot(widths, math.sqrt(2) * self.lab.noise)
        weighted = self.has * np.where(far, misses, widths) ** 2
        shared = weighted @ self.has.T
        inverse = np.linalg.inv(shared + np.diag(errors + 1e-12 * shared.diagonal()))
        self.effects = prior + weighted.T @ (inverse @ (seen - self.has @ prior))
        self.values = self.has @ self.effects
        self.doubts = np.diag(errors) - errors[:, None] * inverse * errors

    def value(self, candidate: Candidate) -> float:
        at = self.place.get(candidate.id)
        return -math.inf if at is None or candidate.audit else float(self.values[at])

    def effect(self, candidate: Candidate) -> float:
        at = self.place.get(candidate.id)
        return -math.inf if at is None or candidate.audit else float(self.effects[at])

    def jump(self, candidate: Candidate) -> float:
        """How much better than its parent it scored, with no allowance for luck."""
        return float(self.jumps[self.place[candidate.id]])

    def doubt(self, one: Candidate, other: Candidate) -> float:
        """The standard deviation of the difference between two candidates' true scores."""
        a, b = self.place.get(one.id, 0), self.place.get(other.id, 0)
        return math.sqrt(max(self.doubts[a, a] + self.doubts[b, b] - 2 * self.doubts[a, b], 0))

    def within(self, candidate: Candidate) -> list[Candidate]:
        """Those whose edits it has."""
        return [self.scored[at] for at in np.flatnonzero(self.has[self.place[candidate.id]])]


def is_edit(candidate: Candidate) -> bool:
    return candidate.tags.get("role") != "carry"


def usual(jumps: list[float], noise: float) -> tuple[float, float]:
    """The typical true effect of an edit, and its spread. Disasters do not sway either."""
    if len(jumps) < 5:
        return 0.0, 2 * noise or max(map(abs, jumps), default=0.0)
    centre = statistics.median(jumps)
    seen = 1.4826 * statistics.median([abs(jump - centre) for jump in jumps])
    spread = math.sqrt(max(seen**2 - 1.5 * noise**2, noise**2 / 4))
    return max(min(centre, 0.0), -spread), spread
