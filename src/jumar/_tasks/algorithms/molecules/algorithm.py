"""Discrete diffusion on graphs, trained as DiGress is: noise a molecule to a random time on a
cosine schedule, and predict the clean one, with a weight on the bonds' cross-entropy."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from graphs import ATOMS, Graphs, parts, surprisal  # type: ignore[import-not-found]
from mlp import Array, Weights  # type: ignore[import-not-found]

BATCH_SIZE = 8
LEARNING_RATE = 4e-3
DECAY = 1.0  # tune: 0..1
BOND_WEIGHT = 5.0

State = tuple[Weights, Weights, Weights]


def loss(weights: Weights, graphs: Graphs, key: Array) -> Array:
    for_times, for_masks = jax.random.split(key)
    there, own = parts(graphs), jnp.eye(ATOMS, dtype=bool)
    times = jax.random.uniform(for_times, (len(there), 1, 1))
    masked = there & (jax.random.uniform(for_masks, there.shape) > jnp.cos(times * jnp.pi / 2) ** 2)
    losses = surprisal(jnp, weights, graphs, masked) * masked
    atoms, bonds = ((losses * kind).sum() / (there & kind).sum() for kind in (own, ~own))
    return atoms + BOND_WEIGHT * bonds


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
def step(state: State, molecules: Graphs, key: Array, t: int, rate: float) -> State:
    for_rows, for_noise = jax.random.split(jax.random.fold_in(key, t))
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(molecules["sizes"]))
    batch = jax.tree.map(lambda x: x[rows], molecules)
    return adam(state, jax.grad(loss)(state[0], batch, for_noise), t, rate)


def train(start: Weights, molecules: Graphs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, molecules, key, t, rate)
        if checkpoint:
            yield state[0]
