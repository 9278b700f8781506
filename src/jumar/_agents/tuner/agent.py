"""tuner: Optuna over the numeric constants of the editable files. It needs no model.

`lab.constants` finds the constants and their valid values. tuning.py is the search, and evidence.py
learns from its trials which constants have no effect, and where they crash.
"""

from jumar import Candidate, InputError, Lab

from .tuning import Tuning


def step(lab: Lab) -> None:
    tuning = Tuning(lab, lab.candidate(0))
    if not tuning.knobs:
        raise InputError(
            "`tuner` found no numeric constant to tune in the editable files, apart from shapes, "
            "the evaluation and what the command sets. Mark one with a comment such as "
            "`# tune: 0.001..0.1`, or name a model with --model."
        )
    if tuning.step() is None:
        lab.stop()


def choose(lab: Lab) -> Candidate:
    return Tuning(lab, lab.candidate(0)).leader
