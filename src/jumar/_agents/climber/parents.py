"""Which candidate to build on, and which edits to carry onto it."""

from collections import defaultdict

from jumar import Candidate, Lab

from .effects import Effects, is_edit, recent

Line = list[Candidate]

OPTIMISM = 1.0
"""A candidate that may well be the best is built on, since its children then test it for free."""
ENDING = 20
"""Over the last so many trials, optimism fades."""
# In proposals on the leading line since it last made progress:
DRIFT_AFTER = 8
LEAVE_AFTER = 30
LINE_PATIENCE = 10
"""What another line gets without progress, before it is given up too."""
LUCK = 0.5
"""A gain of less than this, in units of the noise, is no progress."""
WORTH_A_TRIAL = 0.3
"""What carrying must be expected to gain, in units of the spread of edits' effects."""
MOST_CARRIED = 6


class View:
    """The search as it stands when a step begins."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.recent, self.effects = lab, recent(lab), Effects(lab)
        # In `evolve`, races have settled which is best, on seeds that make scores misleading.
        self.raced = any(c.ok and c.reason for c in (lab.best, *self.recent))
        self.value = {c: self.effects.value(c) for c in (lab.candidate(0), *self.recent)}
        self.best = lab.best if self.raced else max(self.value, key=lambda c: self.value[c])
        self.hope = OPTIMISM * (1 if lab.left is None else min(lab.left / ENDING, 1))
        usable = [c for c in self.recent if c.status != "unusable"]
        self.lines: dict[int | None, Line] = defaultdict(list)
        for candidate in usable:
            self.lines[line_of(candidate)].append(candidate)
        self.leading = self.lines[line_of(self.best)] if self.best.id else [self.best, *usable]
        self.stall = self.staleness(self.leading)

    def staleness(self, line: Line) -> int:
        """How many proposals a line has had since it came within luck of its present best."""
        values = [self.value[candidate] for candidate in line]
        bar = max(values) - LUCK * self.lab.noise
        return len(line) - 1 - next(at for at, value in enumerate(values) if value >= bar)

    @property
    def has_a_clear_gain(self) -> bool:
        original = self.lab.candidate(0)
        gain = self.value[self.best] - self.value[original]
        return bool(self.best.id) and (
            self.raced or gain > 2 * self.effects.doubt(self.best, original)
        )


def pick_parent(view: View) -> Candidate:
    """The best, or one that may be. After a long plateau, one of a line that is still moving."""
    if view.raced:
        return view.best
    pool, stall, left = [*view.value], view.stall, view.lab.left
    if stall >= LEAVE_AFTER and (left is None or left > ENDING):
        moving = (line for line in view.lines.values() if view.staleness(line) < LINE_PATIENCE)
        if others := [c for line in moving for c in line if c.ok and not c.audit]:
            pool = others
    best = max(pool, key=lambda c: view.value[c])
    stall = stall if best is view.best else view.staleness(view.lines[line_of(best)])
    # On a plateau, edits that did no harm are kept: two of them may gain together.
    drift = (stall >= DRIFT_AFTER) * min(1.2 * view.lab.noise, 0.3 * view.effects.spread)
    depth = view.effects.has.sum(axis=1)

    def promise(candidate: Candidate) -> tuple[float, int]:
        if candidate.id not in view.effects.place:
            return view.value[candidate], 0
        deeper = depth[view.effects.place[candidate.id]] - depth[view.effects.place[best.id]]
        bonus = view.effects.doubt(candidate, best) + drift * (deeper > 0) * (
            1 + min(deeper, 5) / 5
        )
        return view.value[candidate] + view.hope * bonus, candidate.id * (
            1 if stall >= DRIFT_AFTER else -1
        )

    return max(pool, key=promise)


def to_carry(view: View, parent: Candidate) -> tuple[list[Candidate], list[Candidate]]:
    """Edits that seem to help and that `parent` lacks; and edits of its own that seem to harm."""
    lab, effects, own = view.lab, view.effects, view.effects.within(parent)
    # These failed, or are being tried now.
    failed = (c for c in view.recent if not is_edit(c) and not c.ok and c.status != "duplicate")
    spoilt = {edit for c in failed for edit in (*c.tags["added"], *c.tags["undone"])}
    spoilt |= {edit for c in view.recent for edit in c.tags.get("combines", ())}

    def hoped(edit: Candidate, share: float) -> float:
        doubt = effects.doubt(edit, lab.candidate(edit.parent or 0))
        return effects.effect(edit) + share * view.hope * doubt

    # A draft is another way to start, and a mended edit is only half of one.
    edits = [c for c in effects.edited if c.tags.get("role") in ("improve", "tune", "combine")]
    edits = [c for c in edits if c.id not in spoilt and not c.audit]
    add = sorted((c for c in edits if c not in own and hoped(c, 0.5) > 0), key=effects.effect)
    undo = [c for c in edits if c in own and hoped(c, 1) < -0.1 * effects.spread]
    return add[::-1][:MOST_CARRIED], undo[:MOST_CARRIED]


def worth_a_trial(view: View, parent: Candidate, add: Line, undo: Line) -> bool:
    effect = view.effects.effect
    expected = view.value[parent] + sum(map(effect, add)) - sum(map(effect, undo))
    left, flying = view.lab.left, sum(c.status == "unmeasured" for c in view.recent)
    # With steps in flight, wins come in faster than they can be carried, so they wait for others.
    lately = view.recent[::-1][: 2 * flying]
    if not all(map(is_edit, lately)) and (left is None or left > 2 * flying):
        return False
    last = left is not None and left <= 1
    bar = WORTH_A_TRIAL * min(view.effects.spread, 2 * view.lab.noise) * (not last)
    return bool(add or undo) and expected > view.value[view.best] + bar


def line_of(candidate: Candidate) -> int | None:
    """A line is a child of the original, with all its descendants. The original has none."""
    return candidate.tags.get("line") or candidate.id or None
