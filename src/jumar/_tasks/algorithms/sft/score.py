"""Measure the perplexity of held-out responses, given their prompts. No candidate's code runs."""

import sys

import numpy as np
from checkpoints import load  # type: ignore[import-not-found]
from lm_model import SHAPES  # type: ignore[import-not-found]
from lm_scoring import report  # type: ignore[import-not-found]

pairs = np.load(sys.argv[1], allow_pickle=False)
report(lambda folder: load(folder, SHAPES), pairs["tokens"], pairs["is_response"], pairs["groups"])
