"""Train the reward model, and a diffusion model on badly captioned digits. Runs once, unconfined.

The digits are Alpaydin and Kaynak's, from the UCI repository, as scikit-learn ships them.
"""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import jax
import jax.numpy as jnp
import numpy as np
from denoiser import CRITIC, DIGITS, PIXELS, SHAPES, SIGNAL, TIMES, clean, diversity  # type: ignore[import-not-found]
from fitting import fit  # type: ignore[import-not-found]
from mlp import Array, Weights, fresh, log_softmax, perceive, pick  # type: ignore[import-not-found]
from sklearn.datasets import load_digits

BATCH_SIZE, MISCAPTIONED, DIRECTIONS = 128, 0.8, 12
pixels, classes = load_digits(return_X_y=True)
images, labels = jnp.asarray(pixels / 8 - 1, jnp.float32), jnp.asarray(classes)


def critic_loss(weights: Weights, key: Array) -> Array:
    for_rows, for_noise, for_pixels = jax.random.split(key, 3)
    rows = jax.random.randint(for_rows, (BATCH_SIZE,), 0, len(images))
    real = images[rows] + 0.2 * jax.random.normal(for_noise, (BATCH_SIZE, PIXELS))
    fake = jax.random.permutation(for_pixels, real[: BATCH_SIZE // 4], 0, independent=True)
    odds = log_softmax(
        jnp, perceive(jnp, weights, jnp.clip(jnp.vstack([real, fake]), -1, 1), "critic_")
    )
    return -pick(odds, jnp.append(labels[rows], jnp.full(len(fake), DIGITS))).mean()


def denoising_loss(weights: Weights, key: Array) -> Array:
    for_choices, for_noise = jax.random.split(key)
    ranges = np.array([len(images), TIMES, DIGITS, 100])
    rows, time, wrong, luck = jax.random.randint(for_choices, (BATCH_SIZE, 4), 0, ranges).T
    prompts = jnp.where(luck < 100 * MISCAPTIONED, wrong, labels[rows])
    signal, noise = (
        jnp.asarray(SIGNAL)[time, None],
        jax.random.normal(for_noise, (BATCH_SIZE, PIXELS)),
    )
    noisy = jnp.sqrt(signal) * images[rows] + jnp.sqrt(1 - signal) * noise
    return ((clean(jnp, weights, noisy, prompts, time) - images[rows]) ** 2).mean()


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
rng, real = np.random.default_rng(0), np.asarray(images)
judges = fit(critic_loss, fresh(CRITIC, rng), 500, 1e-2)
judges["directions"] = np.linalg.svd(real - real.mean(0), full_matrices=False)[2][:DIRECTIONS].T
by_digit = np.stack([rng.permutation(real[classes == digit])[:170] for digit in range(DIGITS)])
judges["real_gap"] = diversity(np, judges | {"real_gap": 1}, by_digit)
np.savez("data/judges", **judges)
np.savez("data/start", **fit(denoising_loss, fresh(SHAPES, rng), 2500, 5e-3))
# With no seed: this file is public, and a candidate could otherwise train on this very noise.
for path, samples in (("heldout/valid", 100), ("heldout/test", 200)):
    noise = np.random.default_rng().normal(size=(TIMES + 1, DIGITS, samples, PIXELS))
    np.savez(path, noise=noise.astype(np.float32))
Path("data/ready").touch()
