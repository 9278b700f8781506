"""On-policy distillation: the student writes, and the teacher grades each token that it wrote.

The advantage of a token is minus its reverse KL term, log teacher - log student, with no discount.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from arithmetic import DEPTH, MODULUS, Problems, predict  # type: ignore[import-not-found]
from compute import steps, used  # type: ignore[import-not-found]
from mlp import Array, Weights, pick  # type: ignore[import-not-found]

BATCH_SIZE = 64
LEARNING_RATE = 3e-3
DECAY = 0.7  # tune: 0..1
TEMPERATURE = 0.02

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
    ours, theirs = (pick(predict(jnp, w, *read), values[:, 1:]) for w in (weights, teacher))
    return -(jax.lax.stop_gradient(theirs - ours) * ours).mean()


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
def step(
    state: State, teacher: Weights, problems: Problems, key: Array, t: int, rate: float
) -> State:
    for_rows, for_values = jax.random.split(jax.random.fold_in(key, t))
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(problems["first"]))
    batch = jax.tree.map(lambda x: x[rows], problems)
    values = write(state[0], batch, for_values)
    return adam(state, jax.grad(loss)(state[0], teacher, batch, values), t, rate)


def distil(start: Weights, teacher: Weights, problems: Problems, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, teacher, problems, key, t, rate)
        if checkpoint:
            yield state[0]
