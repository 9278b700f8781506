"""Draw the kernel's inputs, and solve them directly for the scorer. Runs once, unconfined.

The micro-benchmark flatters in two ways: it repeats its plates, and each is cold but for a few
rows. In the loop no plate comes twice, and all are warm throughout.
"""

import json
import secrets
import sys
from pathlib import Path

if Path("answers/loop.bin").exists():
    sys.exit()

import numpy as np

ROWS, COLUMNS = 64, 12
PLATES, ROUNDS, WARM_ROWS = 6, 2, 4
STEPS, HEATERS = 12, 24


def modes(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of the second difference along one side."""
    return np.linalg.eigh(2 * np.eye(size) - np.eye(size, k=1) - np.eye(size, k=-1))


def exact(plate: np.ndarray) -> np.ndarray:
    (down, left), (across, right) = modes(ROWS), modes(COLUMNS)
    return np.asarray(left @ (left.T @ plate @ right / (1 + down[:, None] + across)) @ right.T)


def save(name: str, inputs: object, answers: list[np.ndarray]) -> None:
    """The answers come last, and appear whole or not at all."""
    Path(f"data/{name}.json").write_text(json.dumps(inputs))
    partial = Path("answers/partial")
    partial.write_bytes(np.array(answers).tobytes())
    partial.replace(f"answers/{name}.bin")


for folder in ("data", "answers"):
    Path(folder).mkdir(exist_ok=True)

rng = np.random.default_rng(0)
plates = np.zeros((PLATES, ROWS, COLUMNS))
for cold in plates:
    top = rng.integers(ROWS - WARM_ROWS + 1)
    cold[top : top + WARM_ROWS] = rng.uniform(0, 10, (WARM_ROWS, COLUMNS)).round(3)
save("bench", plates.tolist(), [exact(plate) for plate in plates] * ROUNDS)

rng = np.random.default_rng(secrets.randbits(128))
states, steps = [rng.uniform(0, 5, (ROWS, COLUMNS)).round(3)], []
for _ in range(STEPS):
    heaters = [
        (int(rng.integers(ROWS)), int(rng.integers(COLUMNS)), round(rng.uniform(0, 5), 3))
        for _ in range(HEATERS)
    ]
    heated = states[-1].copy()
    for i, j, heat in heaters:
        heated[i, j] += heat
    steps.append(heaters)
    states.append(exact(heated))
save("loop", {"start": states[0].tolist(), "steps": steps}, states[1:])
