"""The perplexity of the language model's checkpoints."""

from collections.abc import Callable
from pathlib import Path

import checkpoints  # type: ignore[import-not-found]
import numpy as np
from lm_model import Array, Weights, surprisal  # type: ignore[import-not-found]


def report(read: Callable[[Path], Weights], tokens: Array, scored: Array, groups: Array) -> None:
    """Print the best valid checkpoint's perplexity on the tokens that `scored` marks."""
    counts = scored[:, 1:].sum(1)

    def judge(folder: Path) -> tuple[Array, str]:
        weights = read(folder)
        parts = [surprisal(np, weights, tokens[at : at + 16]) for at in range(0, len(tokens), 16)]
        losses = (np.concatenate(parts) * scored[:, 1:]).sum(1, dtype=np.float64)
        if not (loss := losses.sum() / counts.sum()) < 100:
            raise ValueError("its loss is over 100 nats a token")
        # A perplexity is no mean over rows. These terms, its first-order expansion, have exactly it
        # as their mean, and give the verdict's jackknife the variance of the delta method.
        items = np.exp(loss) * (1 + (losses - loss * counts) / counts.mean())
        return items, f", or {loss:.4f} nats a token"

    checkpoints.report("perplexity", judge, min, groups)
