"""Train, and leave one prediction for each patient. The labels are out of reach here."""

import os
import sys

import numpy as np
from boosting import fit_predict  # type: ignore[import-not-found]

features, targets = np.load("data/train_features.npy"), np.load("data/train_targets.npy")
queries = np.load(sys.argv[1])
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))

predictions = fit_predict(features, targets, queries, rng)
np.savetxt(os.path.join(os.environ["JUMAR_OUT"], "predictions.txt"), predictions, fmt="%.9g")
