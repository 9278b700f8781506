"""Sokoban with one box, on 5 by 5 squares.

A square is an index into a flat grid, whose border of walls is as wide as the player can see.
"""

import numpy as np
from mlp import Array  # type: ignore[import-not-found]

Boards = dict[str, Array]
"""`walls` has a row of squares for each board; `player`, `box` and `goal` have one square each."""

SIZE, SIGHT = 5, 4
WIDTH = SIZE + 2 * SIGHT
MOVES = np.array([-WIDTH, 1, WIDTH, -1])  # up, right, down, left
_AROUND = np.arange(-SIGHT, SIGHT + 1)
VIEW = (_AROUND[:, None] * WIDTH + _AROUND).ravel()


def look(boards: Boards, shuffle: Array) -> Array:
    """The walls, the box and the goal, as seen from the player."""
    squares = boards["player"][:, None] + VIEW
    walls = np.take_along_axis(boards["walls"], squares, 1)
    planes = [walls, *(squares == boards[thing][:, None] for thing in ("box", "goal"))]
    return np.concatenate(planes, 1)[:, shuffle]


def solved(boards: Boards) -> Array:
    return boards["box"] == boards["goal"]


def move(boards: Boards, moves: Array) -> Boards:
    """A move into a wall, or on a solved board, does nothing."""
    stride = MOVES[moves]
    player = boards["player"] + stride
    box = np.where(player == boards["box"], player + stride, boards["box"])
    walled = np.take_along_axis(boards["walls"], np.stack([player, box], 1), 1).any(1)
    stays = walled | solved(boards)
    return boards | {
        "player": np.where(stays, boards["player"], player),
        "box": np.where(stays, boards["box"], box),
    }
