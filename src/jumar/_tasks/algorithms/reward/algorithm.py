"""A Bradley-Terry reward model: the chosen response wins with odds of exp(its lead in reward)."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps  # type: ignore[import-not-found]
from mlp import Array, Weights  # type: ignore[import-not-found]
from rater import reward  # type: ignore[import-not-found]

BATCH_SIZE = 64
LEARNING_RATE = 3e-3
CENTRING = 0.01

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def loss(weights: Weights, pairs: Pairs) -> Array:
    chosen, rejected = (reward(jnp, weights, pairs[side]) for side in ("chosen", "rejected"))
    return (CENTRING * (chosen + rejected) ** 2 - jax.nn.log_sigmoid(chosen - rejected)).mean()


def adam(state: State, gradient: Weights, t: int) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


@jax.jit
def step(state: State, pairs: Pairs, key: Array, t: int) -> State:
    rows = jax.random.randint(jax.random.fold_in(key, t), (BATCH_SIZE,), 0, len(pairs["chosen"]))
    return adam(state, jax.grad(loss)(state[0], jax.tree.map(lambda x: x[rows], pairs)), t)


def train(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        state = step(state, pairs, key, t)
        if checkpoint:
            yield state[0]
