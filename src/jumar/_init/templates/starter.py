"""Predict a noisy curve from the nearest known points. Replace this with your own program."""

import math
import os
import random

NEIGHBOURS = 60  # tune: 1..100 log

rng = random.Random(os.environ.get("JUMAR_SEED"))


def sample(size: int) -> list[tuple[float, float]]:
    places = [rng.uniform(0, 10) for _ in range(size)]
    return [(x, math.sin(x) + rng.gauss(0, 0.3)) for x in places]


def predict(known: list[tuple[float, float]], x: float) -> float:
    nearest = sorted(known, key=lambda point: abs(point[0] - x))[:NEIGHBOURS]
    return sum(y for _, y in nearest) / len(nearest)


known, unseen = sample(150), sample(200)
print("rmse:", math.sqrt(sum((predict(known, x) - y) ** 2 for x, y in unseen) / len(unseen)))
