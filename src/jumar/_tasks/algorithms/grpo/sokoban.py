"""Sokoban with one box, on 5 by 5 squares, and the policy that plays it.

A square is an index into a flat grid, whose border of walls is as wide as the player can see.
"""

from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, perceive  # type: ignore[import-not-found]

Boards = dict[str, Array]
"""`walls` has a row of squares for each board; `player`, `box` and `goal` have one square each."""

SIZE, SIGHT, HORIZON = 5, 4, 12
WIDTH = SIZE + 2 * SIGHT
MOVES = np.array([-WIDTH, 1, WIDTH, -1])  # up, right, down, left
_AROUND = np.arange(-SIGHT, SIGHT + 1)
VIEW = (_AROUND[:, None] * WIDTH + _AROUND).ravel()
SHAPES = layers(3 * len(VIEW), 64, 64, len(MOVES))


def look(xp: ModuleType, boards: Boards) -> Array:
    """The walls, the box and the goal, as seen from the player."""
    squares = boards["player"][:, None] + VIEW
    walls = xp.take_along_axis(boards["walls"], squares, 1)
    planes = [walls, *(squares == boards[thing][:, None] for thing in ("box", "goal"))]
    return xp.concatenate(planes, 1).astype(np.float32)


def policy(xp: ModuleType, weights: Weights, views: Array) -> Array:
    """The log-probability of each move."""
    return log_softmax(xp, perceive(xp, weights, views))


def solved(boards: Boards) -> Array:
    return boards["box"] == boards["goal"]


def move(xp: ModuleType, boards: Boards, moves: Array) -> Boards:
    """A move into a wall, or on a solved board, does nothing."""
    stride = xp.asarray(MOVES)[moves]
    player = boards["player"] + stride
    box = xp.where(player == boards["box"], player + stride, boards["box"])
    walled = xp.take_along_axis(boards["walls"], xp.stack([player, box], 1), 1).any(1)
    stays = walled | solved(boards)
    return boards | {
        "player": xp.where(stays, boards["player"], player),
        "box": xp.where(stays, boards["box"], box),
    }
