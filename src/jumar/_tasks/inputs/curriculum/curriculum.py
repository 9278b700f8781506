"""Domain randomisation: every round has the same mixture of random levels."""

import numpy as np
from game import LAVA, SIDE  # type: ignore[import-not-found]

KEY_IN_HAND = 0.0  # tune: 0..1
LAVA_SHARE = 0.8  # tune: 0..1


def level(progress: float, rng: np.random.Generator) -> list[int]:
    """`progress` goes from 0 to 1 over training."""
    player, key, door, *lava = rng.choice(SIDE**2, 3 + LAVA, replace=False)
    key = -1 if rng.random() < KEY_IN_HAND else key
    return [player, key, door, *(square if rng.random() < LAVA_SHARE else -1 for square in lava)]
