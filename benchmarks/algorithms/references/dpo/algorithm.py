"""Hindsight relabelling (Zhang et al., arXiv 2302.05206), by a reward model of the pairs.

A pair says only which response is the better, and even that one misses most of its demands. But it
is a good answer to some other instruction. A small reward model says which, and the policy imitates
each response under the instruction that it fits best.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from mlp import Array, Weights, one_hot
from writer import END, LENGTH, LETTERS, likelihood

BATCH_SIZE = 32
LEARNING_RATE = 1e-2
REWARD_STEPS = 100
REWARD_RATE = 10.0
SPARSITY = 0.001
SHARPNESS = 5.0

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def features(responses: Array) -> Array:
    """Its first and last letters, those that it has, and its length."""
    letters, sizes = one_hot(responses, LETTERS), (responses != END).sum(1)
    last = letters[jnp.arange(len(sizes)), sizes - 1]
    return jnp.hstack([letters[:, 0], last, letters.max(1), one_hot(sizes, LENGTH + 1)])


@jax.jit
def fit(pairs: Pairs) -> tuple[Array, Array]:
    """Every response, and how well it fits each value of each demand."""
    responses = jnp.vstack([pairs["chosen"], pairs["rejected"]])
    told, seen = one_hot(pairs["instructions"], LETTERS), features(responses)
    flat, lead = told.reshape(len(told), -1), jnp.subtract(*jnp.split(seen, 2))

    def step(table: Array, _: None) -> tuple[Array, None]:
        doubt = jax.nn.sigmoid(-(flat @ table * lead).sum(1, keepdims=True))
        table += REWARD_RATE * (flat.T @ (doubt * lead) / len(flat) - SPARSITY)
        return jnp.maximum(table, 0), None

    table, _ = jax.lax.scan(step, jnp.zeros((flat.shape[1], seen.shape[1])), length=REWARD_STEPS)
    fits = (seen @ table.T).reshape(len(seen), -1, LETTERS)
    return responses, SHARPNESS * fits + jnp.log(told.mean(0))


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
def step(state: State, responses: Array, fits: Array, key: Array, t: int, left: float) -> State:
    for_rows, for_labels = jax.random.split(jax.random.fold_in(key, t))
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(responses))
    said = jax.random.categorical(for_labels, fits[rows]), responses[rows]
    return adam(state, jax.grad(lambda w: -likelihood(jnp, w, *said).mean())(state[0]), t, left)


def align(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state, (responses, fits) = (start, zeros, zeros), fit(pairs)
    for t, checkpoint in steps():
        state = step(state, responses, fits, key, t, 1 - used())
        if checkpoint:
            yield state[0]
