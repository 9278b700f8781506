"""Which candidate to build on. While the leader improves, it is the leader."""

import math
import statistics
from collections import defaultdict

from jumar import Candidate, Lab

Line = list[Candidate]

WINDOW = 150
"""It looks at so many of the latest candidates, and the best. So a step costs no more later on."""
# In proposals on the leading line since it last made progress:
DRIFT_AFTER = 8
LEAVE_AFTER = 30
LINE_PATIENCE = 12
"""What another line gets without progress, before it is given up too."""
OWN_BEST_SHARE = 0.25
LUCK = 0.5
"""A gain of less than this, in units of the noise, is no progress."""


class View:
    """The search as it stands when a step begins."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.best, self.recent = lab, lab.best, recent(lab)
        self.gain = {c: gain(c) for c in [lab.candidate(0), *self.recent]}
        self.change = {c: self.gain[c] - gain(lab.candidate(c.parent or 0)) for c in self.recent}
        usable = [c for c in self.recent if c.status != "unusable"]
        self.lines: dict[int | None, Line] = defaultdict(list)
        for candidate in usable:
            self.lines[line_of(candidate)].append(candidate)
        self.leading = self.lines[line_of(self.best)] if self.best.id else [self.best, *usable]
        self.stall = self.staleness(self.leading)

    def staleness(self, line: Line) -> int:
        """How many proposals a line has had since it came within luck of its present best."""
        gains = [self.gain[candidate] for candidate in line]
        bar = max(gains) - LUCK * self.lab.noise
        return len(line) - 1 - next(at for at, value in enumerate(gains) if value >= bar)


def pick_parent(view: View, strategy: str) -> Candidate:
    """After a long plateau: the best line that is still moving, or the strategy's own best."""
    if view.stall < LEAVE_AFTER:
        return leader(view)
    pool = [c for line in view.lines.values() if view.staleness(line) < LINE_PATIENCE for c in line]
    if not any(c.ok for c in pool) and view.lab.random.random() < OWN_BEST_SHARE:
        pool = [c for c in view.recent if c.tags.get("strategy") == strategy]
    return max((c for c in pool if c.ok), key=gain, default=None) or leader(view)


def leader(view: View) -> Candidate:
    """The best; on a plateau, the newest that is as good: two neutral edits may gain together."""
    if view.stall < DRIFT_AFTER:
        return view.best
    typical = statistics.median([abs(x) for x in view.change.values() if math.isfinite(x)] or [0.0])
    bar = view.gain[view.best] - min(2 * view.lab.noise, 0.6 * typical)
    return next(c for c in reversed(view.leading) if view.gain[c] >= bar)


def recent(lab: Lab) -> list[Candidate]:
    """Oldest first, without the original."""
    best, latest = lab.best, [c for c in lab.candidates[-WINDOW:] if c.id]
    return [best, *latest] if best.id and best.id < latest[0].id else latest


def line_of(candidate: Candidate) -> int | None:
    """A line is a child of the original, with all its descendants. The original has none."""
    return candidate.tags.get("line") or candidate.id or None


def gain(candidate: Candidate) -> float:
    believed = candidate.gain
    return -math.inf if believed is None else believed
