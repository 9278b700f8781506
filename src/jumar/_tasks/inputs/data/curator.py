"""Trust a row by how near its image lies to the trusted examples of its label."""

from typing import Any

import numpy as np

KEPT = 0.5  # tune: 0.1..1
SHARPNESS = 3.0  # tune: 0..10

Rows = dict[str, Any]
"""`images` has 64 pixels from 0 to 1 for each row, and `labels` a digit."""


def weigh(pool: Rows, trusted: Rows, rng: np.random.Generator) -> Any:
    weights = np.zeros(len(pool["labels"]))
    for digit in np.unique(pool["labels"]):
        own = pool["labels"] == digit
        centre = trusted["images"][trusted["labels"] == digit].mean(0)
        distances = np.linalg.norm(pool["images"][own] - centre, axis=1)
        near = (distances <= np.quantile(distances, KEPT)) * np.exp(-SHARPNESS * distances)
        weights[own] = near / near.sum()
    return weights
