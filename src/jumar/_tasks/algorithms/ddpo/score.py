"""Draw samples from held-out noise, and reward them. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from denoiser import DIVERSITY_FLOOR, SHAPES, SPREAD, centre, diversity, reward  # type: ignore[import-not-found]

noise = np.load(sys.argv[1], allow_pickle=False)["noise"]
judges = dict(np.load("data/judges.npz", allow_pickle=False))
prompts = np.indices(noise.shape[1:3])[0]


def judge(folder: Path) -> tuple[Array, str]:
    weights, images = load(folder, SHAPES), noise[0]
    for time, spread in enumerate(SPREAD):
        images = centre(np, weights, images, prompts, np.full_like(prompts, time))
        images += spread * noise[time + 1]
    if (varied := diversity(np, judges, images).min()) < DIVERSITY_FLOOR:
        raise ValueError(f"its diversity is {varied:.2f}, and the floor is {DIVERSITY_FLOOR}")
    return reward(np, judges, images, prompts).ravel(), f", with a diversity of {varied:.2f}"


report("reward", judge)
