"""Which candidate to build on. While the leader improves, it is the leader."""

import math
import statistics

from jumar import Candidate, Lab

Line = list[Candidate]

# In proposals on the leading line since it last made progress:
DRIFT_AFTER = 8
LEAVE_AFTER = 30
LINE_PATIENCE = 12
"""What another line gets without progress, before it is given up too."""
OWN_BEST_SHARE = 0.25
LUCK = 0.5
"""A gain of less than this, in units of the noise, is no progress."""


def pick_parent(lab: Lab, strategy: str) -> Candidate:
    """After a long plateau: the best line that is still moving, or the strategy's own best."""
    if stall(lab) < LEAVE_AFTER:
        return leader(lab)
    pool = [c for line in lines(lab) if staleness(lab, line) < LINE_PATIENCE for c in line]
    if not any(c.ok for c in pool) and lab.random.random() < OWN_BEST_SHARE:
        pool = [c for c in lab.candidates if c.tags.get("strategy") == strategy]
    return max((c for c in pool if c.ok), key=gain, default=None) or leader(lab)


def leader(lab: Lab) -> Candidate:
    """The best; on a plateau, the newest that is as good: two neutral edits may gain together."""
    if stall(lab) < DRIFT_AFTER:
        return lab.best
    changes = (
        abs(gain(c) - gain(lab.candidate(c.parent or 0))) for c in lab.candidates[1:] if c.ok
    )
    typical = statistics.median([change for change in changes if math.isfinite(change)] or [0.0])
    bar = gain(lab.best) - min(2 * lab.noise, 0.6 * typical)
    return [c for c in leading_line(lab) if gain(c) >= bar][-1]


def stall(lab: Lab) -> int:
    return staleness(lab, leading_line(lab))


def leading_line(lab: Lab) -> Line:
    best, usable = lab.best, [c for c in lab.candidates if c.status != "unusable"]
    return next((line for line in lines(lab) if best in line), usable)


def lines(lab: Lab) -> list[Line]:
    """Each child of the original, with all its descendants."""
    line_of: dict[int, Line] = {}
    for candidate in (c for c in lab.candidates[1:] if c.status != "unusable"):
        line_of[candidate.id] = line_of.get(candidate.parent or 0, [])
        line_of[candidate.id].append(candidate)
    return [line for key, line in line_of.items() if line[0].id == key]


def staleness(lab: Lab, line: Line) -> int:
    """How many proposals a line has had since it came within luck of its present best."""
    bar = max(map(gain, line)) - LUCK * lab.noise
    return len(line) - 1 - next(at for at, c in enumerate(line) if gain(c) >= bar)


def gain(candidate: Candidate) -> float:
    return -math.inf if candidate.gain is None else candidate.gain
