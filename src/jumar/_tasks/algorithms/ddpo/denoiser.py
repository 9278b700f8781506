"""A diffusion model of digits, with pixels from -1 to 1; its reward; and its diversity."""

from types import ModuleType

import numpy as np
from mlp import Array, Weights, layers, log_softmax, one_hot, perceive, pick  # type: ignore[import-not-found]

PIXELS, DIGITS, TIMES = 64, 10, 8
SHAPES = layers(PIXELS + DIGITS + TIMES, 128, 128, PIXELS)
CRITIC = layers(PIXELS, 64, DIGITS + 1, name="critic_")  # the last class is "no digit"
DIVERSITY_FLOOR, BLOCK = 0.5, 10

# The share of an image's variance that is signal: before each step, and after the last.
SIGNAL = np.linspace(0.05, 0.995, TIMES + 1, dtype=np.float32) ** 2
_NOW, _NEXT = SIGNAL[:-1], SIGNAL[1:]
_ADDED = 1 - _NOW / _NEXT
_OF_CLEAN = np.sqrt(_NEXT) * _ADDED / (1 - _NOW)
_OF_NOISY = np.sqrt(1 - _ADDED) * (1 - _NEXT) / (1 - _NOW)
SPREAD = np.sqrt(_ADDED * (1 - _NEXT) / (1 - _NOW))
"""The standard deviation of the noise that each step adds."""


def clean(xp: ModuleType, weights: Weights, images: Array, prompts: Array, time: Array) -> Array:
    """The model's guess at the image without its noise. `time` has a step for each image."""
    read = [images, one_hot(prompts, DIGITS), one_hot(time, TIMES)]
    return xp.tanh(perceive(xp, weights, xp.concatenate(read, -1)))


def centre(xp: ModuleType, weights: Weights, images: Array, prompts: Array, time: Array) -> Array:
    """The mean of the next image, as in DDPM. Sampling starts from standard normal noise."""
    of_clean, of_noisy = (xp.asarray(x)[time][..., None] for x in (_OF_CLEAN, _OF_NOISY))
    return of_clean * clean(xp, weights, images, prompts, time) + of_noisy * images


def reward(xp: ModuleType, judges: Weights, images: Array, prompts: Array) -> Array:
    odds = log_softmax(xp, perceive(xp, judges, xp.clip(images, -1, 1), "critic_"))
    return xp.exp(pick(odds, prompts))


def diversity(xp: ModuleType, judges: Weights, images: Array) -> Array:
    """For each prompt, the median gap from a sample to the nearest other in its block: 1 for real
    digits. Only the ways in which those mostly vary count, so mere speckle does not.

    `images` are by prompt, number and pixel, in whole blocks.
    """
    points = xp.clip(images, -1, 1) @ judges["directions"]
    blocks = points.reshape(DIGITS, -1, BLOCK, points.shape[-1])
    squares = ((blocks[:, :, None] - blocks[:, :, :, None]) ** 2).sum(-1)
    nearest = xp.where(np.eye(BLOCK, dtype=bool), np.inf, squares).min(-1).reshape(DIGITS, -1)
    return xp.median(xp.sqrt(nearest + 1e-12), 1) / judges["real_gap"]
