"""DPO, with a second contrast: a chosen response must fit its own instruction better than another.

A pair says only which response is the better. Swapping instructions also says why. The starting
model's odds are worked out once, and the rate falls to zero.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from mlp import Array, Weights
from writer import likelihood

BATCH_SIZE = 16
LEARNING_RATE = 5e-3
BETA = 1.0
CONTRAST = 1.0
SHARPNESS = 0.3

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


@jax.jit
def lead(weights: Weights, pairs: Pairs) -> tuple[Array, Array]:
    """The chosen response's likelihood, and how far that is above the rejected one's."""
    chosen, rejected = (
        likelihood(jnp, weights, pairs["instructions"], pairs[side])
        for side in ("chosen", "rejected")
    )
    return chosen, chosen - rejected


def loss(weights: Weights, pairs: Pairs) -> Array:
    chosen, margin = lead(weights, pairs)
    swapped = likelihood(jnp, weights, jnp.roll(pairs["instructions"], 1, 0), pairs["chosen"])
    fitting = jax.nn.log_sigmoid(SHARPNESS * (chosen - swapped))
    return -(jax.nn.log_sigmoid(BETA * (margin - pairs["margin"])) + CONTRAST * fitting).mean()


def adam(state: State, gradient: Weights, t: int, left: float) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = left * LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


@jax.jit
def step(state: State, pairs: Pairs, key: Array, t: int, left: float) -> State:
    rows = jax.random.randint(jax.random.fold_in(key, t), (BATCH_SIZE,), 0, len(pairs["chosen"]))
    batch = jax.tree.map(lambda x: x[rows], pairs)
    return adam(state, jax.grad(loss)(state[0], batch), t, left)


def align(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state, pairs = (start, zeros, zeros), pairs | {"margin": lead(start, pairs)[1]}
    for t, checkpoint in steps():
        state = step(state, pairs, key, t, 1 - used())
        if checkpoint:
            yield state[0]
