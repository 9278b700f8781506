"""A model that is asked about a person, by two names and in some wording, and recites a record."""

from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, one_hot, perceive  # type: ignore[import-not-found]

NAMES, WORDINGS, WORDS, LENGTH = 32, 6, 24, 3
SHAPES = layers(2 * NAMES + WORDINGS + WORDS + LENGTH, 128, 128, WORDS)


def predict(xp: ModuleType, weights: Weights, questions: Array, answers: Array) -> Array:
    """At each place of an answer, the log-probability of each word, given the one before it.

    A question is a row of three: a first name, a last name and a wording.
    """
    rows = len(questions)
    names = one_hot(questions[:, :2], NAMES).reshape(rows, 1, -1)
    previous = np.eye(LENGTH, k=-1, dtype=np.float32) @ one_hot(answers, WORDS)
    parts = [names, one_hot(questions[:, 2:], WORDINGS), previous, np.eye(LENGTH, dtype=np.float32)]
    read = [xp.broadcast_to(part, (rows, LENGTH, part.shape[-1])) for part in parts]
    return log_softmax(xp, perceive(xp, weights, xp.concatenate(read, -1)))
