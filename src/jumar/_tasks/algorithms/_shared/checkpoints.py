"""How a run leaves its checkpoints, as plain arrays, and how the best valid one is found."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Weights = dict[str, Array]

KEPT = 3


def save(checkpoints: Iterable[Weights], names: Iterable[str]) -> None:
    """Keep the last three."""
    for number, weights in enumerate(checkpoints):
        folder = Path(os.environ["JUMAR_OUT"], str(number % KEPT))
        folder.mkdir(exist_ok=True)
        for name in names:
            np.save(folder / f"{name}.npy", np.asarray(weights[name], np.float32))


def load(folder: Path, shapes: Mapping[str, tuple[int, ...]]) -> Weights:
    weights = {}
    for name, shape in shapes.items():
        # Mapped, so that a header which claims a huge shape allocates nothing.
        array = np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False)
        if not isinstance(array, np.ndarray) or array.dtype != np.float32:
            raise ValueError(f"{name} must be an array of float32")
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        weights[name] = np.array(array)
    return weights


def report(
    metric: str,
    judge: Callable[[Path], tuple[Array, str]],
    best: Callable[..., Array] = max,
    groups: Array = None,
) -> None:
    """Print the best valid checkpoint's score.

    `judge` gives a checkpoint's items, whose mean is its score, and a remark; or raises ValueError.
    """
    results, notes = [], []
    for folder in (Path(os.environ["JUMAR_OUT"], str(number)) for number in range(KEPT)):
        if not folder.exists():
            continue
        try:
            with np.errstate(over="raise", invalid="raise"):
                items, remark = judge(folder)
        except (ValueError, OSError, EOFError, FloatingPointError) as error:
            notes.append(f"Checkpoint {folder.name} is invalid: {error}.")
            continue
        results.append(np.asarray(items, np.float64))
        notes.append(f"Checkpoint {folder.name}: {results[-1].mean():.4f}{remark}.")
    if not results:
        sys.exit(" ".join(notes) or "The run left no checkpoint.")
    items = best(results, key=np.mean)
    found = {metric: items.mean(), "feedback": " ".join(notes), "items": items.tolist()}
    print(json.dumps(found | ({} if groups is None else {"groups": groups.tolist()})))
