"""Wanda's mask, then the surviving weights are refitted to give the dense model's outputs."""

import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from lm_model import MATRICES, Array, Weights, forward  # type: ignore[import-not-found]

DAMPING = 0.01


def prune(
    weights: Weights, calibration: Array, sparsity: float, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints in which at least `sparsity` of all the weights in MATRICES are zero."""
    inputs = jax.jit(lambda weights, tokens: forward(jnp, weights, tokens)[1])
    dense = inputs(weights, calibration)
    weights = dict(weights)
    for name in MATRICES:
        x = np.asarray(inputs(weights, calibration)[name])
        gram = x.T @ x
        wanted = x.T @ np.asarray(dense[name]) @ weights[name]
        importance = np.abs(weights[name]) * np.sqrt(gram.diagonal())[:, None]
        gram += np.diag(DAMPING * gram.diagonal() + 1e-6)
        survivors = importance.argsort(0)[math.ceil(sparsity * len(gram)) :]
        matrix = np.zeros_like(weights[name])
        for output, kept in enumerate(survivors.T):
            matrix[kept, output] = np.linalg.solve(gram[np.ix_(kept, kept)], wanted[kept, output])
        weights[name] = matrix
    yield weights
