"""Unlikelihood (Welleck et al., arXiv 1908.04319), with the starting model as a teacher.

The records that were not given cannot be rehearsed, but the model still knows them. So it is asked
about every name, and held to its old answers unless the name is one to forget. Those lose each word
apart, so that one unlikely word does not excuse the rest. Every question takes a random wording.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from memory import LENGTH, NAMES, WORDINGS, predict
from mlp import Array, Weights, pick

BATCH_SIZE = 8
REHEARSED = 32
LEARNING_RATE = 1e-2
RETAIN_WEIGHT = 2.0
SURE = 0.75

Records = dict[str, Array]
State = tuple[Weights, Weights, Weights]


def odds(weights: Weights, records: Records) -> Array:
    """The log-probability of each word."""
    return pick(predict(jnp, weights, records["questions"], records["answers"]), records["answers"])


@jax.jit
def recall(start: Weights, forget: Records) -> tuple[Records, Array]:
    """Its answer about every name, and which to keep. Of strangers, it is mostly unsure."""
    names = np.indices((NAMES, NAMES, 1)).reshape(3, -1).T
    answers = jnp.zeros((len(names), LENGTH), int)
    for _ in range(LENGTH):
        predicted = predict(jnp, start, names, answers)
        answers = predicted.argmax(-1)
    barred = (names[:, None, :2] == forget["questions"][:, :2]).all(-1).any(-1)
    sure = jnp.exp(predicted.max(-1).sum(-1)) > SURE
    return {"questions": names, "answers": answers}, sure & ~barred


def loss(weights: Weights, forget: Records, recalled: Records) -> Array:
    forgetting = -jnp.log(1.01 - jnp.exp(odds(weights, forget))).mean()
    return forgetting - RETAIN_WEIGHT * odds(weights, recalled).mean()


def adam(state: State, gradient: Weights, t: int, left: float) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = left * LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


def draw(records: Records, key: Array, size: int) -> Records:
    highest = np.array([len(records["answers"]), WORDINGS])
    rows, wordings = jax.random.randint(key, (size, 2), 0, highest).T
    questions = records["questions"][rows].at[:, 2].set(wordings)
    return {"questions": questions, "answers": records["answers"][rows]}


@jax.jit
def step(
    state: State, forget: Records, recalled: Records, key: Array, t: int, left: float
) -> State:
    one, other = jax.random.split(jax.random.fold_in(key, t))
    batches = draw(forget, one, BATCH_SIZE), draw(recalled, other, REHEARSED)
    return adam(state, jax.grad(loss)(state[0], *batches), t, left)


def unlearn(start: Weights, forget: Records, retain: Records, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    asked, kept = jax.device_get(recall(start, forget))
    recalled = {name: array[kept] for name, array in asked.items()}
    for t, checkpoint in steps():
        state = step(state, forget, recalled, key, t, 1 - used())
        if checkpoint:
            yield state[0]
