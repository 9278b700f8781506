"""Unlearn, and leave the last three checkpoints that `unlearn` yields."""

import os

import jax
import numpy as np
from algorithm import unlearn  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from memory import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, forget, retain = (
    jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "forget", "retain")
)
save(unlearn(start, forget, retain, key), SHAPES)
