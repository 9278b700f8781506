"""Train the reward model, and leave the last three checkpoints that `train` yields."""

import os
from importlib import import_module

import jax
import numpy as np
from checkpoints import save  # type: ignore[import-not-found]
from compute import allow  # type: ignore[import-not-found]
from rater import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, pairs = (jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "pairs"))
with allow(2.17e8):
    save(import_module("algorithm").train(start, pairs, key), SHAPES)
