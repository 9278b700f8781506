"""Training the starting weights, for `prepare.py`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from mlp import Array, Weights  # type: ignore[import-not-found]


def fit(
    loss: Callable[[Weights, Array], Array], weights: Weights, steps: int, rate: float
) -> Weights:
    """Adam, with a rate that falls to zero. `loss` draws its own batch, from a key."""

    def step(state: tuple[Weights, ...], t: Array) -> tuple[tuple[Weights, ...], None]:
        weights, mean, square = state
        gradient = jax.grad(loss)(weights, jax.random.key(t, impl="unsafe_rbg"))
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
        size = rate * (1 - t / steps) * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
        weights = jax.tree.map(
            lambda w, m, s: w - size * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
        )
        return (weights, mean, square), None

    zeros = jax.tree.map(np.zeros_like, weights)
    state, _ = jax.lax.scan(step, (weights, zeros, zeros), jnp.arange(1, steps + 1))
    return {name: np.asarray(array) for name, array in state[0].items()}
