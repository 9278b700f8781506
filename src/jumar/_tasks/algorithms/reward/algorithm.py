"""A Bradley-Terry reward model: the chosen response wins with odds of exp(its lead in reward)."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from mlp import Array, Weights  # type: ignore[import-not-found]
from rater import reward  # type: ignore[import-not-found]

BATCH_SIZE = 64
LEARNING_RATE = 0.012
DECAY = 1.0  # tune: 0..1
CENTRING = 0.01

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def loss(weights: Weights, pairs: Pairs) -> Array:
    chosen, rejected = (reward(jnp, weights, pairs[side]) for side in ("chosen", "rejected"))
    return (CENTRING * (chosen + rejected) ** 2 - jax.nn.log_sigmoid(chosen - rejected)).mean()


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
def step(state: State, pairs: Pairs, key: Array, t: int, rate: float) -> State:
    rows = jax.random.randint(jax.random.fold_in(key, t), (BATCH_SIZE,), 0, len(pairs["chosen"]))
    return adam(state, jax.grad(loss)(state[0], jax.tree.map(lambda x: x[rows], pairs)), t, rate)


def train(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, pairs, key, t, rate)
        if checkpoint:
            yield state[0]
