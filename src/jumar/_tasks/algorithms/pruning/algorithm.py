"""Wanda: each output drops the weights whose magnitude times their input's norm is least."""

import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from lm_model import MATRICES, Array, Weights, forward  # type: ignore[import-not-found]

NORM_POWER = 1.0  # tune: 0..2


def prune(
    weights: Weights, calibration: Array, sparsity: float, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints in which at least `sparsity` of all the weights in MATRICES are zero."""

    @jax.jit
    def input_norms(weights: Weights, tokens: Array) -> dict[str, Array]:
        _, inputs = forward(jnp, weights, tokens)
        return {name: jnp.linalg.norm(inputs[name], axis=0) for name in MATRICES}

    weights = dict(weights)
    # In order, so that each matrix is judged on what the pruned ones before it now give.
    for name in MATRICES:
        norms = np.asarray(input_norms(weights, calibration)[name])
        importance = np.abs(weights[name]) * norms[:, None] ** NORM_POWER
        rank = importance.argsort(0).argsort(0)
        weights[name] = np.where(rank < math.ceil(sparsity * len(rank)), 0, weights[name])
    yield weights
