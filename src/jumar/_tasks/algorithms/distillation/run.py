"""Distil the teacher, and leave the last three checkpoints that `distil` yields."""

import os

import jax
import numpy as np
from algorithm import distil  # type: ignore[import-not-found]
from arithmetic import SHAPES  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, teacher, problems = (
    jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "teacher", "problems")
)
save(distil(start, teacher, problems, key), SHAPES)
