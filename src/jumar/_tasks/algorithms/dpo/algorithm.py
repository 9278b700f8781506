"""DPO: raise the chosen response's log-ratio to the starting model above the rejected one's."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from mlp import Array, Weights  # type: ignore[import-not-found]
from writer import likelihood  # type: ignore[import-not-found]

BATCH_SIZE = 16
LEARNING_RATE = 4e-3
DECAY = 1.0  # tune: 0..1
BETA = 1.0

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def loss(weights: Weights, start: Weights, pairs: Pairs) -> Array:
    def ratio(side: str) -> Array:
        said = pairs["instructions"], pairs[side]
        return likelihood(jnp, weights, *said) - likelihood(jnp, start, *said)

    return -jax.nn.log_sigmoid(BETA * (ratio("chosen") - ratio("rejected"))).mean()


def adam(state: State, gradient: Weights, t: int, rate: Array) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate *= jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


@jax.jit
def step(state: State, start: Weights, pairs: Pairs, key: Array, t: int, rate: float) -> State:
    rows = jax.random.randint(jax.random.fold_in(key, t), (BATCH_SIZE,), 0, len(pairs["chosen"]))
    batch = jax.tree.map(lambda x: x[rows], pairs)
    return adam(state, jax.grad(loss)(state[0], start, batch), t, rate)


def align(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, start, pairs, key, t, rate)
        if checkpoint:
            yield state[0]
