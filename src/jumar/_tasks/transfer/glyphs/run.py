"""Train, and leave ten probabilities for each image. The labels are out of reach here."""

import os
import sys

import numpy as np
from spreading import fit_predict  # type: ignore[import-not-found]

images, labels = np.load("data/train_images.npy").astype(float), np.load("data/train_labels.npy")
queries = np.load(sys.argv[1]).astype(float)
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))

predictions = fit_predict(images, labels, queries, rng)
np.savetxt(os.path.join(os.environ["JUMAR_OUT"], "predictions.txt"), predictions, fmt="%.9g")
