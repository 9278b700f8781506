"""Split scikit-learn's digits into training, validation and test sets. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("labels/test.txt").exists():
    sys.exit()

import numpy as np
from sklearn.datasets import load_digits

images, labels = load_digits(return_X_y=True)
train, valid, test = np.split(np.random.default_rng(0).permutation(len(labels)), [900, 1300])

for folder in ("data", "labels"):
    Path(folder).mkdir(exist_ok=True)
for name, rows in (("train", train), ("valid", valid), ("test", test)):
    np.savetxt(f"data/{name}_images.csv", images[rows], fmt="%d", delimiter=",")
np.savetxt("data/train_labels.txt", labels[train], fmt="%d")
np.savetxt("labels/valid.txt", labels[valid], fmt="%d")
np.savetxt("labels/test.txt", labels[test], fmt="%d")
