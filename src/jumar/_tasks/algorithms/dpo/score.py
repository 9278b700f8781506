"""Check the greedy response to each held-out instruction. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checking import met, respond  # type: ignore[import-not-found]
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from writer import SHAPES  # type: ignore[import-not-found]

held_out = dict(np.load(sys.argv[1], allow_pickle=False))


def judge(folder: Path) -> tuple[Array, str]:
    demands = met(held_out["demands"], respond(load(folder, SHAPES), held_out["instructions"]))
    remark = " (each demand: {:.2f}, {:.2f}, {:.2f}, {:.2f})"
    return demands.all(1), remark.format(*demands.mean(0))


report("followed", judge)
