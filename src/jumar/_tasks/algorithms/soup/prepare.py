"""Pretrain a network on scikit-learn's digits, and fine-tune a sweep from it. Runs once.

Each split has its own sweep, so coefficients remembered from the search are no use in the verdict.
"""

import os
import sys
from pathlib import Path

if Path("labels/sealed.npz").exists():
    sys.exit()

import numpy as np
from network import SHAPES, activations  # type: ignore[import-not-found]
from sklearn.datasets import load_digits

SMALL = bool(os.environ.get("JUMAR_SMALL"))
MODELS, STEPS, COPIES = (8, 150, 2) if SMALL else (32, 500, 8)
BATCH_SIZE = 64
# Degrees of rotation, pixels of movement, share of resizing, and the deviation of pixel noise.
SHIFT = np.array([25, 0.5, 0.2, 0.2])

Weights = dict[str, np.ndarray]


def distort(images: np.ndarray, strength: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    degrees, pixels, resizing, noise = strength
    turn, down, right, grow = rng.uniform(-1, 1, (4, len(images), 1))
    cos, sin = (f(np.radians(degrees * turn)) * (1 + resizing * grow) for f in (np.cos, np.sin))
    y, x = np.indices((8, 8)).reshape(2, 64) - 3.5
    rows = np.clip(cos * y - sin * x + pixels * down + 4.5, 0, 8.999)
    columns = np.clip(sin * y + cos * x + pixels * right + 4.5, 0, 8.999)
    padded = np.pad(images.reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1))).ravel()
    top, left = rows.astype(int), columns.astype(int)
    corner = 100 * np.arange(len(images))[:, None] + 10 * top + left
    low, far = rows - top, columns - left
    upper = (1 - far) * padded[corner] + far * padded[corner + 1]
    lower = (1 - far) * padded[corner + 10] + far * padded[corner + 11]
    noisy = (1 - low) * upper + low * lower + rng.normal(0, noise, images.shape)
    return np.asarray(np.clip(noisy, 0, 1), np.float32)


def train(
    start: Weights,
    images: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    *,
    steps: int,
    rate: float,
    decay: float,
    smoothing: float,
    augmentation: np.ndarray,
) -> Weights:
    """AdamW on a cosine schedule. In numpy, since JAX would spend longer compiling than this."""
    weights = {name: tensor.copy() for name, tensor in start.items()}
    means = {name: np.zeros_like(tensor) for name, tensor in start.items()}
    squares = {name: np.zeros_like(tensor) for name, tensor in start.items()}
    # Distorting costs more than learning, so a model reuses a few versions of each image.
    inputs = distort(np.tile(images, (6, 1)), augmentation, rng)
    targets = (np.eye(10)[np.tile(labels, 6)] * (1 - smoothing) + smoothing / 10).astype(np.float32)
    for step, batch in enumerate(rng.integers(len(inputs), size=(steps, BATCH_SIZE)), 1):
        first, second, logits = activations(weights, inputs[batch])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - targets[batch]) / BATCH_SIZE
        gradients = {}
        for layer, below in ((3, second), (2, first), (1, inputs[batch])):
            gradients[f"w{layer}"], gradients[f"b{layer}"] = below.T @ error, error.sum(axis=0)
            error = (error @ weights[f"w{layer}"].T) * (below > 0)
        size = rate * float(1 + np.cos(np.pi * step / steps)) / 2
        for name, gradient in gradients.items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            spread = np.sqrt(squares[name] / (1 - 0.99**step)) + 1e-8
            weights[name] -= size * (means[name] / (1 - 0.9**step) / spread + decay * weights[name])
    return weights


def sweep(images: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Weights:
    """A random search from one pretrained network, which saw half of the images.

    Each run tries one kind of augmentation, so that no single model is ready for the whole shift.
    """
    initial = {
        name: (rng.normal(0, (2 / shape[0]) ** 0.5, shape) * (len(shape) > 1)).astype(np.float32)
        for name, shape in SHAPES.items()
    }
    pretrained = train(
        initial,
        images[::2],
        labels[::2],
        rng,
        steps=2 * STEPS,
        rate=3e-3,
        decay=0.01,
        smoothing=0.0,
        augmentation=0.6 * SHIFT,
    )
    models = [
        train(
            pretrained,
            images,
            labels,
            rng,
            steps=int(STEPS * rng.uniform(0.3, 1)),
            rate=10 ** rng.uniform(-3.5, -2),
            decay=10 ** rng.uniform(-3, -0.5),
            smoothing=rng.uniform(0, 0.2) * (rng.random() < 0.5),
            augmentation=SHIFT * rng.uniform(0.8, 1.6) * np.eye(4)[rng.integers(4)],
        )
        for _ in range(MODELS)
    ]
    return {name: np.stack([model[name] for model in models]) for name in SHAPES}


def main() -> None:
    rng = np.random.default_rng(0)
    pixels, labels = load_digits(return_X_y=True)
    images = pixels / 16
    training, selection, public, sealed = np.split(rng.permutation(len(labels)), [650, 850, 1150])

    def shifted(rows: np.ndarray) -> Weights:
        copies = np.repeat(rows, COPIES)
        return {
            "images": distort(images[copies], SHIFT, rng),
            "labels": labels[copies],
            "groups": np.repeat(np.arange(len(rows)), COPIES),
        }

    for folder in ("data", "labels"):
        Path(folder).mkdir(exist_ok=True)
    np.savez("data/selection.npz", allow_pickle=False, **shifted(selection))
    for name, rows in (("public", public), ("sealed", sealed)):
        models = sweep(images[training], labels[training], rng)
        np.savez(f"data/{name}_sweep.npz", allow_pickle=False, **models)
        np.savez("labels/partial.npz", allow_pickle=False, **shifted(rows))
        # The sealed file marks the work as done, so it must never exist in part.
        os.replace("labels/partial.npz", f"labels/{name}.npz")


main()
