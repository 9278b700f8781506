"""Wanda's mask, then the surviving weights are refitted to give the dense model's outputs."""

import functools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from lm_model import MATRICES, Array, Weights, forward  # type: ignore[import-not-found]

DAMPING = 0.01


@functools.partial(jax.jit, static_argnames="dropped")
def refit(matrix: Array, x: Array, dense: Array, dropped: int) -> Array:
    """`x` is what the matrix reads now, and `dense` what it read before any pruning."""
    gram = x.T @ x
    wanted = x.T @ (dense @ matrix)
    importance = jnp.abs(matrix) * jnp.sqrt(gram.diagonal())[:, None]
    gram += jnp.diag(DAMPING * gram.diagonal() + 1e-6)

    def column(kept: Array, wanted: Array) -> Array:
        solution = jnp.linalg.solve(gram[kept[:, None], kept], wanted[kept])
        return jnp.zeros_like(wanted).at[kept].set(solution)

    return jax.vmap(column, 1, 1)(importance.argsort(0)[dropped:], wanted)


def prune(
    weights: Weights, calibration: Array, sparsity: float, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints in which at least `sparsity` of all the weights in MATRICES are zero."""
    inputs = jax.jit(lambda weights, tokens: forward(jnp, weights, tokens)[1])
    dense, weights = inputs(weights, calibration), dict(weights)
    for name in MATRICES:
        x, dropped = inputs(weights, calibration)[name], math.ceil(sparsity * len(weights[name]))
        weights[name] = refit(weights[name], x, dense[name], dropped)
    yield weights
