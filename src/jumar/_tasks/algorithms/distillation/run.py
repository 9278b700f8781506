"""Distil the teacher, and leave the last three checkpoints that `distil` yields."""

import os
from importlib import import_module

import jax
import numpy as np
from arithmetic import SHAPES  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from compute import allow  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, teacher, problems = (
    jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "teacher", "problems")
)
with allow(7e10):
    save(import_module("algorithm").distil(start, teacher, problems, key), SHAPES)
