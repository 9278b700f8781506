"""Checkpoints of the language model: how a run leaves them, and how the best one is scored."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from lm_model import SHAPES, Array, Weights, surprisal  # type: ignore[import-not-found]

KEPT = 3


def save(checkpoints: Iterable[Weights], names: Iterable[str]) -> None:
    """Keep the last three."""
    for number, weights in enumerate(checkpoints):
        folder = Path(os.environ["JUMAR_OUT"], str(number % KEPT))
        folder.mkdir(exist_ok=True)
        for name in names:
            np.save(folder / f"{name}.npy", np.asarray(weights[name], np.float32))


def load(folder: Path, names: Iterable[str]) -> Weights:
    weights = {}
    for name in names:
        # Mapped, so that a header which claims a huge shape allocates nothing.
        array = np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False)
        if not isinstance(array, np.ndarray) or array.dtype != np.float32:
            raise ValueError(f"{name} must be an array of float32")
        if array.shape != SHAPES[name]:
            raise ValueError(f"{name} has the shape {array.shape}, not {SHAPES[name]}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        weights[name] = np.array(array)
    return weights


def report(read: Callable[[Path], Weights], tokens: Array, scored: Array, groups: Array) -> None:
    """Print the best valid checkpoint's perplexity on the tokens that `scored` marks."""
    counts = scored[:, 1:].sum(1)
    results, notes = [], []
    for folder in (Path(os.environ["JUMAR_OUT"], str(number)) for number in range(KEPT)):
        if not folder.exists():
            continue
        try:
            losses = _losses(read(folder), tokens, scored)
        except (ValueError, OSError, EOFError, FloatingPointError) as error:
            notes.append(f"Checkpoint {folder.name} is invalid: {error}.")
            continue
        results.append(losses)
        notes.append(f"Checkpoint {folder.name}: {losses.sum() / counts.sum():.4f} nats a token.")
    if not results:
        sys.exit(" ".join(notes) or "The run left no checkpoint.")

    best = min(results, key=np.sum)
    loss = best.sum() / counts.sum()
    perplexity = np.exp(loss)
    # A perplexity is no mean over rows. These terms, its first-order expansion, have exactly it
    # as their mean, and give the verdict's jackknife the variance of the delta method.
    items = perplexity * (1 + (best - loss * counts) / counts.mean())
    summary = {"perplexity": perplexity, "feedback": " ".join(notes)}
    print(json.dumps(summary | {"items": items.tolist(), "groups": groups.tolist()}))


def _losses(weights: Weights, tokens: Array, scored: Array) -> Array:
    with np.errstate(over="raise", invalid="raise"):
        parts = [surprisal(np, weights, tokens[at : at + 16]) for at in range(0, len(tokens), 16)]
    losses = (np.concatenate(parts) * scored[:, 1:]).sum(1, dtype=np.float64)
    if not losses.sum() / scored[:, 1:].sum() < 100:
        raise ValueError("its loss is over 100 nats a token")
    return losses
