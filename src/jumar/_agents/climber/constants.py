"""A numeric optimiser that works beside the model, and gets the share of trials that it earns.

It moves one constant at a time, and fits a parabola to what the moves of each have done.
"""

import statistics

import numpy as np

from jumar import Candidate, Knob

from .listing import LARGE
from .parents import View, line_of

AFTER = 10
"""The model's trials that come first."""
STEP, LONGEST = 0.2, 0.3
"""As a share of a constant's range."""
FIRST_MOVES, MOST_MOVES = 2, 5
"""Of one constant, among the recent candidates."""
MEMORY = 20


def step(view: View, parent: Candidate) -> Candidate | None:
    """None if a trial is better spent on the model."""
    tried = [c for c in view.recent if c.status not in ("unusable", "duplicate", "unmeasured")]
    models = [max(view.effects.effect(c), 0.0) for c in tried if c.model is not None]
    if view.raced or len(models) < AFTER:
        return None
    lab, paths = view.lab, [*parent.files]
    if sum(map(len, parent.files.values())) > LARGE:
        paths = [path for path in paths if path in parent.changes or path in lab.task.command]
    space = lab.constants(parent, paths)
    moves: dict[str, list[Candidate]] = {name_of(knob): [] for knob in space.knobs}
    for candidate in view.recent:
        moves.get(candidate.tags.get("constant", ""), []).append(candidate)
    idle = [k for k in space.knobs if all(c.status != "unmeasured" for c in moves[name_of(k)])]
    hopes = {knob: hoped(view, knob, moves[name_of(knob)]) for knob in idle}
    knob = max(idle, key=lambda k: hopes[k], default=None)
    if knob and hopes[knob][0] > max(statistics.fmean(models[-MEMORY:]), lab.noise / 3):
        move = hopes[knob][1]
    elif (new := [k for k in idle if len(moves[name_of(k)]) < FIRST_MOVES]) and has_earned_a_try(
        view, models[-MEMORY:]
    ):
        weights = [k.importance * k.chance**2 / (1 + 3 * len(moves[name_of(k)])) for k in new]
        (knob,) = lab.random.choices(new, weights)
        earlier = moves[name_of(knob)]
        move = -earlier[0].tags["move"] if earlier else lab.random.choice((-STEP, STEP))
    else:
        return None
    here = knob.position(knob.value, knob.value)
    for to in (here + move, here - 2 * move):  # it may stand at the end of its range
        values = space.moved(space.values, {knob: min(max(to, 0), 1)})
        if (value := values[knob.key]) != knob.value:
            tags = {"constant": name_of(knob), "move": to - here, "values": [knob.value, value]}
            return lab.propose(
                parent,
                {knob.constant.path: space.files(values)[knob.constant.path]},
                idea=f"{knob.name}: {knob.value} to {value}",
                tags={"role": "tune", "line": line_of(parent), **tags},
            )
    return None


def has_earned_a_try(view: View, models: list[float]) -> bool:
    """Thompson sampling of what a trial of each kind has lately gained."""
    tuned = [c for c in view.recent if c.tags.get("role") == "tune"][-MEMORY:]
    own = [max(view.effects.effect(c), 0.0) for c in tuned]
    wins = [gain for gain in (*own, *models) if gain]
    usual = statistics.fmean(wins) if wins else 1.0
    ours, theirs = (
        view.lab.random.gammavariate(1 + sum(some) / usual, 1 / (len(some) + 3))
        for some in (own, models)
    )
    return ours > theirs


def hoped(view: View, knob: Knob, moves: list[Candidate]) -> tuple[float, float]:
    """The gain that its best move promises, and that move."""
    here = knob.position(knob.value, knob.value)
    at = {c: [knob.position(v, knob.value) - here for v in c.tags["values"]] for c in moves}
    seen = [c for c in moves if c.id in view.effects.place and max(map(abs, at[c])) <= 1]
    jumps = np.array([view.effects.jump(c) for c in seen])
    if not seen or len(moves) >= MOST_MOVES or max(abs(jumps)) <= 2.5 * view.lab.noise:
        return 0.0, 0.0
    if len(seen) == 1:
        onward = float(np.sign(jumps[0])) * seen[0].tags["move"]
        return (len(moves) == 1) * abs(float(jumps[0])) / 2, onward
    ends = np.array([at[c] for c in seen])
    terms = np.hstack([np.diff(ends), np.diff(ends**2)])
    (slope, bend), *_ = np.linalg.lstsq(terms, jumps, rcond=0.02)
    options = np.linspace(max(-LONGEST, -here), min(LONGEST, 1 - here), 61)
    gains = slope * options + bend * options**2
    return float(gains.max()), float(options[gains.argmax()])


def name_of(knob: Knob) -> str:
    """Unlike its key, this outlives edits to the file."""
    return f"{knob.place}:{knob.name}"
