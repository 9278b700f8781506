"""Train the policy, and leave the last three checkpoints that `train` yields."""

import os

import jax
import numpy as np
from algorithm import train  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from sokoban import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, boards = (jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "boards"))
save(train(start, boards, key), SHAPES)
