"""The frozen learner. It gets only levels, so no candidate can show it a move or train longer."""

import json
import os
import sys

import numpy as np
from game import LAVA, LEVELS, MOVES, ROUNDS, SENSES, SIDE, play  # type: ignore[import-not-found]
from learning import Array, Network, handed_over  # type: ignore[import-not-found]

rounds = handed_over("levels", (ROUNDS, LEVELS, 3 + LAVA)).astype(int)
if rounds.min() < -1 or rounds.max() >= SIDE**2 or rounds[..., [0, 2]].min() < 0:
    sys.exit("A level has a square that is off the board.")
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
network, rates = Network((SENSES, 32, len(MOVES)), 4e-3, rng), []


def choose(views: Array) -> Array:
    return (network.chances(views).cumsum(1)[:, :-1] < rng.random((len(views), 1))).sum(1)


for levels in rounds:
    (views, moves, live), solved = play(levels, choose)
    network.learn(views[live], moves[live], (live * (solved - solved.mean()))[live])
    rates.append(solved.mean())
solved = play(np.load(sys.argv[1])["levels"], choose)[1]
told = (
    f"In each fifth of training it solved {np.reshape(rates, (5, -1)).mean(1).round(2).tolist()}."
)
print(json.dumps({"solve_rate": solved.mean(), "items": (1 * solved).tolist(), "feedback": told}))
