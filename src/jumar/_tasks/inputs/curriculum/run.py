"""Leave the levels of each round."""

import os
from pathlib import Path

import numpy as np
from curriculum import level  # type: ignore[import-not-found]
from game import LEVELS, ROUNDS  # type: ignore[import-not-found]

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
levels = [[level(at / ROUNDS, rng) for _ in range(LEVELS)] for at in range(ROUNDS)]
np.save(Path(os.environ["JUMAR_OUT"], "levels.npy"), np.array(levels, int))
