"""Split scikit-learn's digits: 500 to train on (40 labelled), 500 public, 797 sealed. Runs once.

The data is the test part of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository), as shipped with scikit-learn.
"""

import importlib.util
import sys
from pathlib import Path

if Path("labels/sealed.txt").exists():
    sys.exit()

import numpy as np

LABELS_PER_DIGIT = 4

# Importing scikit-learn takes seconds, so its files are read directly.
package = importlib.util.find_spec("sklearn")
if not package or not package.origin:
    sys.exit("This task needs scikit-learn.")
source = Path(package.origin).parent / "datasets/data"

table = np.loadtxt(source / "digits.csv.gz", delimiter=",", dtype=np.uint8)
images, labels = table[:, :-1], table[:, -1]
train, public, sealed = np.split(np.random.default_rng(1).permutation(len(labels)), [500, 1000])
shown = np.full(len(train), -1)
for digit in range(10):
    shown[np.flatnonzero(labels[train] == digit)[:LABELS_PER_DIGIT]] = digit

for folder in ("data", "labels"):
    Path(folder).mkdir(exist_ok=True)
np.save("data/train_images.npy", images[train])
np.save("data/train_labels.npy", shown)
for name, rows in (("public", public), ("sealed", sealed)):
    np.save(f"data/{name}.npy", images[rows])
    np.savetxt("labels/partial.txt", labels[rows], fmt="%d")
    # The sealed file marks the work as done, so it must never exist in part.
    Path("labels/partial.txt").replace(f"labels/{name}.txt")
