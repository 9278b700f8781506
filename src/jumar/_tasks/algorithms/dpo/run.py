"""Align the model, and leave the last three checkpoints that `align` yields."""

import os

import jax
import numpy as np
from algorithm import align  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from writer import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, pairs = (jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "pairs"))
save(align(start, pairs, key), SHAPES)
