"""Mix the models by each recipe, and report the best valid soup. No candidate's code runs here.

The mixing happens here so that the result is a soup, and not a model trained on the selection set.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from network import SHAPES, logits, mix  # type: ignore[import-not-found]

CHECKPOINTS = 3
LARGEST = 1.0


def read_recipe(path: Path, count: int) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as stored:
        if set(stored.files) != set(SHAPES):
            raise ValueError(f"expected coefficients for each of {', '.join(SHAPES)}")
        recipe = {name: stored[name] for name in SHAPES}
    for name, shares in recipe.items():
        if shares.shape != (count,) or shares.dtype.kind != "f" or not np.isfinite(shares).all():
            raise ValueError(f"{name} needs {count} finite floats, one for each model")
        if np.abs(shares).max() > LARGEST + 1e-3 or abs(shares.sum() - 1) > 1e-3:
            raise ValueError(f"{name} needs coefficients within ±{LARGEST:g} that sum to 1")
    return recipe


models, test = (dict(np.load(path, allow_pickle=False)) for path in sys.argv[1:3])
results, notes = [], []
for path in (Path(os.environ["JUMAR_OUT"], f"recipe_{n}.npz") for n in range(CHECKPOINTS)):
    if not path.exists():
        continue
    try:
        recipe = read_recipe(path, len(models["w1"]))
    except Exception as error:  # A damaged archive raises many kinds, and must cost only itself.
        notes.append(f"{path.stem} is invalid: {error}.")
        continue
    results.append(logits(mix(models, recipe), test["images"]).argmax(axis=1) == test["labels"])
    notes.append(f"{path.stem} has accuracy {results[-1].mean():.4f}.")

if not results:
    sys.exit(" ".join(["No valid recipe.", *notes]))

best = max(results, key=np.count_nonzero)
report = {
    "accuracy": best.mean(),
    "feedback": " ".join(notes),
    "items": best.astype(int).tolist(),
    "groups": test["groups"].tolist(),
}
print(json.dumps(report))
