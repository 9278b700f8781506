"""The game. A level is a row of squares: the player's, the key's, the door's, and four of lava.

Squares are numbered row by row. Lava at -1 is absent, and a key at -1 is in hand.
"""

from collections.abc import Callable

import numpy as np
from learning import Array  # type: ignore[import-not-found]

SIDE, LAVA, HORIZON = 9, 4, 30
ROUNDS, LEVELS = 150, 48
"""The learner plays so many levels in each round, and then takes one step."""
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
SENSES = 2 * 2 * 3 + 1 + len(MOVES)


def play(levels: Array, choose: Callable[[Array], Array]) -> tuple[list[Array], Array]:
    """The views, the moves and whether it was still playing, by turn; and which it solved."""
    player, key, door = (np.column_stack(np.divmod(levels[:, at], SIDE)) for at in range(3))
    held, turns = levels[:, 1] < 0, []
    live, solved = np.ones(len(levels), bool), np.zeros(len(levels), bool)
    for _ in range(HORIZON):
        ahead = np.clip(player[:, None] + MOVES, 0, SIDE - 1)
        burning = ((ahead @ (SIDE, 1))[..., None] == levels[:, None, 3:]).any(2)
        ways = np.sign(np.hstack([np.where(held[:, None], 0, key - player), door - player]))
        views = np.hstack([np.eye(3)[ways + 1].reshape(len(levels), -1), held[:, None], burning])
        moves, rows = choose(views), np.arange(len(levels))
        turns.append((views, moves, live))
        player, live = ahead[rows, moves], live & ~burning[rows, moves]
        held = held | (player == key).all(1)
        solved |= live & held & (player == door).all(1)
        live = live & ~solved
    return [*map(np.array, zip(*turns, strict=True))], solved
