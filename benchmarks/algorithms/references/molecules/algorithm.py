"""Discrete diffusion on graphs, trained on the bound itself (Sahoo et al., arXiv 2406.07524).

Times are spread evenly over a batch, and a lightly masked molecule weighs as much as any other.
Each molecule is seen in many orders of its atoms, as in training on randomised SMILES.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from graphs import ATOMS, Graphs, parts, surprisal
from mlp import Array, Weights

BATCH_SIZE = 8
LEARNING_RATE = 5e-3
WALKS = 64

State = tuple[Weights, Weights, Weights]


def walk(bonds: Array, size: int, rng: np.random.Generator) -> list[int]:
    """A random depth-first order of the atoms, and then the padding."""
    order, waiting = [], [rng.integers(size)]
    while waiting:
        if (atom := waiting.pop()) not in order:
            order.append(atom)
            waiting.extend(rng.permutation(bonds[atom].nonzero()[0]))
    return [*order, *range(size, ATOMS)]


def reordered(molecules: Graphs, rng: np.random.Generator) -> Graphs:
    atoms, bonds, sizes = (
        np.repeat(np.asarray(molecules[name]), WALKS, 0) for name in ("atoms", "bonds", "sizes")
    )
    orders = np.array([walk(*molecule, rng) for molecule in zip(bonds, sizes, strict=True)])
    rows = np.arange(len(sizes))[:, None]
    bonds = bonds[rows[..., None], orders[..., None], orders[:, None]]
    return jax.device_put({"atoms": atoms[rows, orders], "bonds": bonds, "sizes": sizes})


def loss(weights: Weights, graphs: Graphs, key: Array) -> Array:
    for_times, for_masks = jax.random.split(key)
    there = parts(graphs)
    times = (jnp.arange(len(there)) + jax.random.uniform(for_times))[:, None, None] / len(there)
    masked = there & (jax.random.uniform(for_masks, there.shape) < times)
    losses = (surprisal(jnp, weights, graphs, masked) * masked).sum((1, 2))
    return (losses / jnp.maximum(masked.sum((1, 2)), 1)).mean()


def adam(state: State, gradient: Weights, t: int, rate: float) -> State:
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
    molecules = reordered(molecules, np.random.default_rng(np.asarray(jax.random.key_data(key))))
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - used())
        state = step(state, molecules, key, t, rate)
        if checkpoint:
            yield state[0]
