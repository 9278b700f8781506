"""A reverse curriculum (Florensa et al., arXiv 1707.05300): start near the goal, and move away.

Lava is put where it matters, between the player and where it must go.
"""

import numpy as np
from game import LAVA, SIDE

NEAREST, FARTHEST = 2, 7
PLACES = np.column_stack(np.divmod(np.arange(SIDE**2), SIDE))
DISTANCES = np.abs(PLACES[:, None] - PLACES).sum(2)


def level(progress, rng):
    reach, chosen = NEAREST + (FARTHEST - NEAREST) * progress, [rng.integers(SIDE**2)]

    def near(square, within):
        free = DISTANCES[square] <= within
        free[chosen] = False
        chosen.append(rng.choice(np.flatnonzero(free)) if free.any() else -1)
        return chosen[-1]

    door = chosen[0]
    key = near(door, reach)
    player = near(key, reach)
    lava = [near(key, reach + 1) if rng.random() < progress + 0.2 else -1 for _ in range(LAVA)]
    return [player, key, door, *lava]
