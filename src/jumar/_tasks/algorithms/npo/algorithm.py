"""NPO: DPO's loss with only a rejected answer, whose push fades once that is unlikely; and
cross-entropy on the records that are to stay."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from memory import predict  # type: ignore[import-not-found]
from mlp import Array, Weights, pick  # type: ignore[import-not-found]

BATCH_SIZE = 16
LEARNING_RATE = 4e-3
DECAY = 1.0  # tune: 0..1
BETA = 0.4  # tune: 0.01..1 log
RETAIN_WEIGHT = 3.0

Records = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def likelihood(weights: Weights, records: Records) -> Array:
    odds = predict(jnp, weights, records["questions"], records["answers"])
    return pick(odds, records["answers"]).sum(1)


def loss(weights: Weights, start: Weights, forget: Records, retain: Records) -> Array:
    ratio = likelihood(weights, forget) - likelihood(start, forget)
    forgetting = -2 / BETA * jax.nn.log_sigmoid(-BETA * ratio).mean()
    return forgetting - RETAIN_WEIGHT * likelihood(weights, retain).mean()


def adam(state: State, gradient: Weights, t: int, rate: Array) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate *= jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


def draw(records: Records, key: Array) -> Records:
    rows = jax.random.randint(key, (BATCH_SIZE,), 0, len(records["answers"]))
    return {name: array[rows] for name, array in records.items()}


@jax.jit
def step(
    state: State, start: Weights, forget: Records, retain: Records, key: Array, t: int, rate: float
) -> State:
    one, other = jax.random.split(jax.random.fold_in(key, t))
    gradient = jax.grad(loss)(state[0], start, draw(forget, one), draw(retain, other))
    return adam(state, gradient, t, rate)


def unlearn(start: Weights, forget: Records, retain: Records, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, start, forget, retain, key, t, rate)
        if checkpoint:
            yield state[0]
