"""Play held-out boards with the likeliest moves. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from sokoban import look, move, solved  # type: ignore[import-not-found]
from world import HORIZON, SHAPES, policy  # type: ignore[import-not-found]

held_out = dict(np.load(sys.argv[1], allow_pickle=False))


def judge(folder: Path) -> tuple[Array, str]:
    weights, boards = load(folder, SHAPES), held_out
    for _ in range(HORIZON):
        views = look(boards, boards["shuffle"]).astype(np.float32)
        boards = move(boards, policy(np, weights, views).argmax(1))
    return solved(boards), ""


report("solve_rate", judge)
