"""A model that writes letters one at a time, given an instruction and all that it has written."""

from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, one_hot, perceive, pick  # type: ignore[import-not-found]

LETTERS = END = 10
"""A response is a row of letters, and then END to its full length."""
SHORTEST, LONGEST = 4, 7
LENGTH = LONGEST + 1
SHAPES = layers(4 * LETTERS + 2 * (LETTERS + 1) + LENGTH, 96, 96, LETTERS + 1)
_BEFORE = np.tri(LENGTH, k=-1, dtype=np.float32)


def predict(xp: ModuleType, weights: Weights, instructions: Array, responses: Array) -> Array:
    """At each place, the log-probability of each token, given the tokens before it.

    An instruction is a row of four demands.
    """
    rows, tokens = len(responses), one_hot(responses, LETTERS + 1)
    told = one_hot(instructions, LETTERS).reshape(rows, 1, -1)
    previous = np.eye(LENGTH, k=-1, dtype=np.float32) @ tokens
    parts = [told, previous, xp.minimum(_BEFORE @ tokens, 1), np.eye(LENGTH, dtype=np.float32)]
    read = [xp.broadcast_to(part, (rows, LENGTH, part.shape[-1])) for part in parts]
    return log_softmax(xp, perceive(xp, weights, xp.concatenate(read, -1)))


def live(responses: Array) -> Array:
    """The places up to the first END, and that one."""
    return (responses == END).astype(np.float32) @ _BEFORE.T == 0


def likelihood(xp: ModuleType, weights: Weights, instructions: Array, responses: Array) -> Array:
    """The log-probability of each whole response."""
    return (pick(predict(xp, weights, instructions, responses), responses) * live(responses)).sum(1)
