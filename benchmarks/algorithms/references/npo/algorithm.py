"""NPO, with the starting model as a teacher on made-up questions.

The records that were not given cannot be rehearsed, but the model still knows them. So it is asked
about random names, and held to its old answers unless the name is one to forget.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from memory import LENGTH, NAMES, WORDINGS, predict
from mlp import Array, Weights, pick

STEPS = 240
BATCH_SIZE = 32
LEARNING_RATE = 1e-3
MADE_UP = 64
BETA = 0.1  # tune: 0.01..1 log
RETAIN_WEIGHT = 1.0

Records = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def likelihood(weights: Weights, records: Records) -> Array:
    odds = predict(jnp, weights, records["questions"], records["answers"])
    return pick(odds, records["answers"]).sum(1)


def make_up(start: Weights, forget: Records, key: Array) -> Records:
    sizes = np.array([NAMES, NAMES, WORDINGS])
    questions = jax.random.randint(key, (MADE_UP, 3), 0, sizes)
    answers = jnp.zeros((MADE_UP, LENGTH), int)
    for _ in range(LENGTH):
        odds = predict(jnp, start, questions, answers)
        answers = odds.argmax(-1)
    barred = (questions[:, None, :2] == forget["questions"][:, :2]).all(-1).any(-1)
    sure = jnp.exp(odds.max(-1).sum(-1))  # of those whom it has never met, it mostly is not
    return {"questions": questions, "answers": answers, "trust": ~barred * sure**8}


def loss(
    weights: Weights, start: Weights, forget: Records, retain: Records, recalled: Records
) -> Array:
    ratio = likelihood(weights, forget) - likelihood(start, forget)
    forgetting = -2 / BETA * jax.nn.log_sigmoid(-BETA * ratio).mean()
    rehearsed = jnp.average(likelihood(weights, recalled), weights=recalled["trust"] + 1e-9)
    return forgetting - RETAIN_WEIGHT * (likelihood(weights, retain).mean() + rehearsed)


def adam(state: State, gradient: Weights, t: int) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


def draw(records: Records, key: Array) -> Records:
    rows = jax.random.randint(key, (BATCH_SIZE,), 0, len(records["answers"]))
    return {name: array[rows] for name, array in records.items()}


@jax.jit
def step(
    state: State, start: Weights, forget: Records, retain: Records, key: Array, t: int
) -> State:
    one, other, third = jax.random.split(jax.random.fold_in(key, t), 3)
    recalled = make_up(start, forget, third)
    gradient = jax.grad(loss)(state[0], start, draw(forget, one), draw(retain, other), recalled)
    return adam(state, gradient, t)


def unlearn(start: Weights, forget: Records, retain: Records, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t in range(1, STEPS + 1):
        state = step(state, start, forget, retain, key, t)
        if t in (STEPS // 3, 2 * STEPS // 3, STEPS):
            yield state[0]
