"""Check the greedy response to each held-out instruction. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checking import met, respond  # type: ignore[import-not-found]
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from writer import SHAPES  # type: ignore[import-not-found]

instructions = np.load(sys.argv[1], allow_pickle=False)["instructions"]


def judge(folder: Path) -> tuple[Array, str]:
    demands = met(instructions, respond(load(folder, SHAPES), instructions))
    remark = " (first {:.2f}, included {:.2f}, last {:.2f}, length {:.2f})"
    return demands.all(1), remark.format(*demands.mean(0))


report("followed", judge)
