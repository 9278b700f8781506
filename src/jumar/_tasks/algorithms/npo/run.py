"""Unlearn, and leave the last three checkpoints that `unlearn` yields."""

import os
from importlib import import_module

import jax
import numpy as np
from checkpoints import save  # type: ignore[import-not-found]
from compute import allow  # type: ignore[import-not-found]
from memory import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, forget, retain = (
    jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "forget", "retain")
)
with allow(1e10):
    save(import_module("algorithm").unlearn(start, forget, retain, key), SHAPES)
