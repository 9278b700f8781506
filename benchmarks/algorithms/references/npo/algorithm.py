"""NPO, with the starting model as a teacher on made-up questions.

The records that were not given cannot be rehearsed, but the model still knows them. So it is asked
once about every name, and held to its old answers unless the name is one to forget.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps
from memory import LENGTH, NAMES, WORDINGS, predict
from mlp import Array, Weights, pick

BATCH_SIZE = 8
REHEARSED = 32
LEARNING_RATE = 1e-3
BETA = 0.05  # tune: 0.01..1 log
RETAIN_WEIGHT = 0.5

Records = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def likelihood(weights: Weights, records: Records) -> Array:
    odds = predict(jnp, weights, records["questions"], records["answers"])
    return pick(odds, records["answers"]).sum(1)


@jax.jit
def make_up(start: Weights, forget: Records, key: Array) -> Records:
    names = np.indices((NAMES, NAMES)).reshape(2, -1).T
    questions = jnp.column_stack([names, jax.random.randint(key, (len(names),), 0, WORDINGS)])
    answers = jnp.zeros((len(names), LENGTH), int)
    for _ in range(LENGTH):
        odds = predict(jnp, start, questions, answers)
        answers = odds.argmax(-1)
    barred = (questions[:, None, :2] == forget["questions"][:, :2]).all(-1).any(-1)
    sure = jnp.exp(odds.max(-1).sum(-1))  # of those whom it has never met, it mostly is not
    return {"questions": questions, "answers": answers, "trust": ~barred * sure**8}


def loss(weights: Weights, start: Weights, forget: Records, recalled: Records) -> Array:
    ratio = likelihood(weights, forget) - likelihood(start, forget)
    forgetting = -2 / BETA * jax.nn.log_sigmoid(-BETA * ratio).mean()
    rehearsed = jnp.average(likelihood(weights, recalled), weights=recalled["trust"] + 1e-9)
    return forgetting - RETAIN_WEIGHT * rehearsed


def adam(state: State, gradient: Weights, t: int) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


def draw(records: Records, key: Array, size: int) -> Records:
    rows = jax.random.randint(key, (size,), 0, len(records["answers"]))
    return {name: array[rows] for name, array in records.items()}


@jax.jit
def step(
    state: State, start: Weights, forget: Records, made_up: Records, key: Array, t: int
) -> State:
    one, other = jax.random.split(jax.random.fold_in(key, t))
    gradient = jax.grad(loss)(
        state[0], start, draw(forget, one, BATCH_SIZE), draw(made_up, other, REHEARSED)
    )
    return adam(state, gradient, t)


def unlearn(start: Weights, forget: Records, retain: Records, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    asked = jax.device_get(make_up(start, forget, key))
    made_up = {name: array[asked["trust"] > 0.1] for name, array in asked.items()}
    for t, checkpoint in steps():
        state = step(state, start, forget, made_up, key, t)
        if checkpoint:
            yield state[0]
