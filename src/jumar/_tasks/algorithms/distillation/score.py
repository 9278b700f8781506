"""Let the student work held-out problems, on its own values. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from arithmetic import SHAPES, predict  # type: ignore[import-not-found]
from checkpoints import Array, load, report  # type: ignore[import-not-found]

problems = dict(np.load(sys.argv[1], allow_pickle=False))


def judge(folder: Path) -> tuple[Array, str]:
    weights, value = load(folder, SHAPES), problems["first"]
    for operator, operand in zip(problems["operators"].T, problems["operands"].T, strict=True):
        value = predict(np, weights, value, operator, operand).argmax(1)
    return value == problems["answers"], ""


report("accuracy", judge)
