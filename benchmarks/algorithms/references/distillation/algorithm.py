"""On-policy distillation on the whole vocabulary, as in GKD (Agarwal et al., arXiv 2306.13649).

The student still writes. But at each of its steps it takes the teacher's whole distribution, by the
forward KL, and so hears of the right value even if it would never have written that.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from arithmetic import DEPTH, MODULUS, Problems, predict
from compute import steps
from mlp import Array, Weights

BATCH_SIZE = 128
LEARNING_RATE = 4e-3
TEMPERATURE = 1.0

State = tuple[Weights, Weights, Weights]


def write(weights: Weights, problems: Problems, key: Array) -> Array:
    """A row for each problem: its first value, then the student's own."""
    values = [problems["first"]]
    noise = jax.random.gumbel(key, (DEPTH, len(values[0]), MODULUS))
    for at in range(DEPTH):
        told = problems["operators"][:, at], problems["operands"][:, at]
        odds = predict(jnp, weights, values[-1], *told)
        values.append((odds / TEMPERATURE + noise[at]).argmax(1))
    return jnp.stack(values, 1)


def loss(weights: Weights, teacher: Weights, problems: Problems, values: Array) -> Array:
    read = values[:, :-1], problems["operators"], problems["operands"]
    ours, theirs = (predict(jnp, w, *read) for w in (weights, teacher))
    return (jnp.exp(theirs) * (theirs - ours)).sum(-1).mean()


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
def step(state: State, teacher: Weights, problems: Problems, key: Array, t: int) -> State:
    for_rows, for_values = jax.random.split(jax.random.fold_in(key, t))
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(problems["first"]))
    batch = jax.tree.map(lambda x: x[rows], problems)
    values = write(state[0], batch, for_values)
    return adam(state, jax.grad(loss)(state[0], teacher, batch, values), t)


def distil(start: Weights, teacher: Weights, problems: Problems, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        state = step(state, teacher, problems, key, t)
        if checkpoint:
            yield state[0]
