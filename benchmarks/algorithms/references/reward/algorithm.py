"""A Bradley-Terry reward model that leaves length out, after ODIN (Chen et al., arXiv 2402.07319).

A second head, which sees only the length, explains the raters' bias and is then thrown away. The
reward's own view of the length is shut.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps
from mlp import Array, Weights
from rater import LONGEST, length, reward

BATCH_SIZE = 64
LEARNING_RATE = 3e-3
CENTRING = 0.01
LENGTH_SCALE = 30.0

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def blind(weights: Weights) -> Weights:
    return weights | {"w0": weights["w0"].at[-1].set(0)}


def loss(weights: Weights, pairs: Pairs) -> Array:
    chosen, rejected = (reward(jnp, blind(weights), pairs[side]) for side in ("chosen", "rejected"))
    longer = (length(pairs["chosen"]) - length(pairs["rejected"])) / LONGEST
    lead = chosen - rejected + LENGTH_SCALE * weights["length"] * longer
    return (CENTRING * (chosen + rejected) ** 2 - jax.nn.log_sigmoid(lead)).mean()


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
    start = start | {"length": jnp.zeros(())}
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        state = step(state, pairs, key, t)
        if checkpoint:
            yield blind(state[0])
