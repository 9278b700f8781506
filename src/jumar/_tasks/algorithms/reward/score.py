"""Count the held-out pairs that the model orders rightly. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from rater import SHAPES, reward  # type: ignore[import-not-found]

pairs = dict(np.load(sys.argv[1], allow_pickle=False))


def judge(folder: Path) -> tuple[Array, str]:
    weights = load(folder, SHAPES)
    lead = reward(np, weights, pairs["chosen"]) - reward(np, weights, pairs["rejected"])
    return (1 + np.sign(lead)) / 2, ""


report("accuracy", judge)
