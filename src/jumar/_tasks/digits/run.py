"""Train on 900 images, and leave predictions for the scorer. The labels are out of reach here."""

import os
import sys

import numpy as np
from train import fit_predict

images = np.loadtxt("data/train_images.csv", delimiter=",")
labels = np.loadtxt("data/train_labels.txt", dtype=int)
queries = np.loadtxt(sys.argv[1], delimiter=",")
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))

probabilities = fit_predict(images, labels, queries, rng)
np.savetxt(os.path.join(os.environ["JUMAR_OUT"], "probabilities.txt"), probabilities)
