"""tuner: Optuna over the numeric constants of the editable files. It needs no model.

Each step moves a few constants from where the best candidate has them, since moving dozens at
once nearly always breaks something. The study is rebuilt from the history each time, so the agent
keeps no state of its own.
"""

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from jumar import Candidate, InputError, Lab

from .knobs import Knob, find_knobs, rewrite

# These comments give the ranges within which `jumar evolve` tunes the tuner itself.
FEWEST_KNOBS = 1  # tune: 1..4
MOST_KNOBS = 3  # tune: 1..7
RANDOM_STEPS = 8  # tune: 1..12
MEMORY = 120  # tune: off
DRAWS = 30  # tune: off

optuna.logging.set_verbosity(optuna.logging.ERROR)


def step(lab: Lab) -> None:
    original = lab.candidate(0).files
    knobs = find_knobs(original, lab.task.protected)
    if not knobs:
        raise InputError(
            "`tuner` found no numeric constant to tune in the editable files, outside the "
            "evaluation. Mark one with a comment such as `# tune: 0.001..0.1`, or "
            "name a model with --model."
        )
    best, tried = lab.best, [settings(c, knobs) for c in recent(lab)]
    for draw in range(DRAWS):
        values = suggest(lab, knobs, explore=draw >= DRAWS // 3)
        if values not in tried:
            break
    else:
        return lab.stop()
    was = settings(best, knobs)
    idea = ", ".join(f"{k.name} = {values[k.key]}" for k in knobs if values[k.key] != was[k.key])
    child = lab.propose(best, rewrite(original, knobs, values), idea=idea, tags={"values": values})
    lab.settle(child)
    return None


def suggest(lab: Lab, knobs: list[Knob], *, explore: bool) -> dict[str, float]:
    values = settings(lab.best, knobs)
    most = min(MOST_KNOBS, len(knobs))
    chosen = lab.random.sample(knobs, lab.random.randint(min(FEWEST_KNOBS, most), most))
    space = {knob.key: distribution(knob, values[knob.key]) for knob in chosen}
    sampler = optuna.samplers.TPESampler(
        seed=lab.random.getrandbits(31), n_startup_trials=RANDOM_STEPS
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    history = [c for c in recent(lab) if c.status not in ("duplicate", "unusable", "unmeasured")]
    worst = min(c.gain for c in history if c.gain is not None)
    for candidate in [] if explore else [*history[:-MEMORY][:1], *history[-MEMORY:]]:
        had = {key: value for key, value in settings(candidate, knobs).items() if key in space}
        if all(inside(had[key], space[key]) for key in space):
            gain = worst - 1 if candidate.gain is None else candidate.gain  # a failure ranks last
            study.add_trial(optuna.trial.create_trial(params=had, distributions=space, value=gain))
    drawn = study.ask(space).params
    return values | {knob.key: knob.tidy(drawn[knob.key]) for knob in chosen}


def recent(lab: Lab) -> list[Candidate]:
    """With the original. So a step costs no more late in a long run."""
    return [lab.candidate(0), *(c for c in lab.candidates[-4 * MEMORY :] if c.id)]


def settings(candidate: Candidate, knobs: list[Knob]) -> dict[str, float]:
    return {**{knob.key: knob.value for knob in knobs}, **candidate.tags.get("values", {})}


def distribution(knob: Knob, now: float) -> BaseDistribution:
    low, high, log = knob.range_around(now)
    if knob.whole:
        return IntDistribution(round(low), round(high), log=log)
    return FloatDistribution(low, high, log=log)


def inside(value: float, space: BaseDistribution) -> bool:
    assert isinstance(space, IntDistribution | FloatDistribution)
    return bool(space.low <= value <= space.high)
