"""Discrete diffusion on graphs, trained on the bound itself (Sahoo et al., arXiv 2406.07524).

Times are spread evenly over a batch, a lightly masked molecule weighs as much as any other, and the
checkpoints are a running average of the weights.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps
from graphs import Graphs, parts, surprisal
from mlp import Array, Weights

BATCH_SIZE = 32
LEARNING_RATE = 4e-3
AVERAGING = 0.97

State = tuple[Weights, Weights, Weights]


def loss(weights: Weights, graphs: Graphs, key: Array) -> Array:
    for_times, for_masks = jax.random.split(key)
    there = parts(graphs)
    times = (jnp.arange(len(there)) + jax.random.uniform(for_times))[:, None, None] / len(there)
    masked = there & (jax.random.uniform(for_masks, there.shape) < times)
    losses = (surprisal(jnp, weights, graphs, masked) * masked).sum((1, 2))
    return (losses / jnp.maximum(masked.sum((1, 2)), 1)).mean()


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
def step(state: State, molecules: Graphs, key: Array, t: int) -> State:
    for_rows, for_noise = jax.random.split(jax.random.fold_in(key, t))
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(molecules["sizes"]))
    batch = jax.tree.map(lambda x: x[rows], molecules)
    return adam(state, jax.grad(loss)(state[0], batch, for_noise), t)


def train(start: Weights, molecules: Graphs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    average = jax.tree.map(np.asarray, start)
    for t, checkpoint in steps():
        state = step(state, molecules, key, t)
        average = {
            name: AVERAGING * old + (1 - AVERAGING) * np.asarray(state[0][name])
            for name, old in average.items()
        }
        if checkpoint:
            yield average
