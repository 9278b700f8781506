"""Run the algorithm, and leave the last three recipes that it yields for the scorer."""

import os
import sys
from importlib import import_module
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from compute import allow  # type: ignore[import-not-found]

CHECKPOINTS = 3

models = {name: jnp.asarray(stack) for name, stack in np.load(sys.argv[1]).items()}
selection = np.load("data/selection.npz")
images, labels = jnp.asarray(selection["images"]), jnp.asarray(selection["labels"])
key = jax.random.key(int(os.environ["JUMAR_SEED"]))

with allow(6e9):
    for number, recipe in enumerate(import_module("soup").cook(models, images, labels, key)):
        for_scorer = {name: np.asarray(shares, np.float64) for name, shares in recipe.items()}
        path = Path(os.environ["JUMAR_OUT"], f"recipe_{number % CHECKPOINTS}.npz")
        np.savez(path, allow_pickle=False, **for_scorer)
