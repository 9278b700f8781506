"""DPO, with each chosen response also taught under an instruction that it meets in full.

Few chosen responses are perfect, so DPO alone learns only which of two faults is the lesser.
This is hindsight relabelling of instructions (Zhang et al., arXiv 2302.05206).
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from mlp import Array, Weights
from writer import END, likelihood

STEPS = 300
BATCH_SIZE = 32
LEARNING_RATE = 1e-3
BETA = 1.0
HINDSIGHT = 1.0

Pairs = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def relabel(instructions: Array, responses: Array) -> Array:
    """What each response did; the letter to include stays if it is there."""
    size = (responses != END).sum(1)
    last = responses[jnp.arange(len(size)), size - 1]
    there = (responses == instructions[:, 1:2]).any(1)
    included = jnp.where(there, instructions[:, 1], responses[:, 1])
    return jnp.stack([responses[:, 0], included, last, size], 1)


def loss(weights: Weights, start: Weights, pairs: Pairs) -> Array:
    def ratio(side: str) -> Array:
        said = pairs["instructions"], pairs[side]
        return likelihood(jnp, weights, *said) - likelihood(jnp, start, *said)

    preferred = jax.nn.log_sigmoid(BETA * (ratio("chosen") - ratio("rejected")))
    obeyed = likelihood(
        jnp, weights, relabel(pairs["instructions"], pairs["chosen"]), pairs["chosen"]
    )
    return -(preferred + HINDSIGHT * obeyed).mean()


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
def step(state: State, start: Weights, pairs: Pairs, key: Array, t: int) -> State:
    rows = jax.random.randint(jax.random.fold_in(key, t), (BATCH_SIZE,), 0, len(pairs["chosen"]))
    batch = jax.tree.map(lambda x: x[rows], pairs)
    return adam(state, jax.grad(loss)(state[0], start, batch), t)


def align(start: Weights, pairs: Pairs, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t in range(1, STEPS + 1):
        state = step(state, start, pairs, key, t)
        if t in (STEPS // 3, 2 * STEPS // 3, STEPS):
            yield state[0]
