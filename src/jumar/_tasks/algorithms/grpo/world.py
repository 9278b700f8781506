"""The policy, and the boards as an algorithm meets them: views come, and moves go."""

from collections.abc import Callable
from multiprocessing.connection import Connection
from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, perceive  # type: ignore[import-not-found]

LEVELS, HORIZON, SENSES, CHOICES = 512, 12, 243, 4
SHAPES = layers(SENSES, 64, 64, CHOICES)
RESET, STEP = 0, 1


def policy(xp: ModuleType, weights: Weights, views: Array) -> Array:
    """The log-probability of each move."""
    return log_softmax(xp, perceive(xp, weights, views))


class World:
    """Plays any number of episodes together. Both methods give their views, and which are solved.

    A solved board stays as it is. Each view costs 10,000 operations of the budget.
    """

    def __init__(self, game: Connection, charge: Callable[[float], None]) -> None:
        self._game, self._charge = game, charge

    def reset(self, levels: Array) -> tuple[Array, Array]:
        return self._ask(RESET, levels)

    def step(self, moves: Array) -> tuple[Array, Array]:
        return self._ask(STEP, moves)

    def _ask(self, what: int, numbers: Array) -> tuple[Array, Array]:
        self._charge(10_000 * len(numbers))
        self._game.send_bytes(np.append(what, np.asarray(numbers)).astype(np.int32).tobytes())
        rows = np.frombuffer(self._game.recv_bytes(), bool).reshape(len(numbers), -1)
        return rows[:, 1:].astype(np.float32), rows[:, 0]
