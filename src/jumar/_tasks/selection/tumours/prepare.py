"""Split scikit-learn's breast cancer data: 180 to train on, 170 public, 219 sealed. Runs once.

The data is "Breast Cancer Wisconsin (Diagnostic)", by W. H. Wolberg, W. N. Street and
O. L. Mangasarian (UCI Machine Learning Repository), as shipped with scikit-learn.
"""

import importlib.util
import sys
from pathlib import Path

if Path("labels/sealed.txt").exists():
    sys.exit()

import numpy as np

# Importing scikit-learn takes seconds, so its files are read directly.
package = importlib.util.find_spec("sklearn")
if not package or not package.origin:
    sys.exit("This task needs scikit-learn.")
source = Path(package.origin).parent / "datasets/data"

table = np.loadtxt(source / "breast_cancer.csv", delimiter=",", skiprows=1)
features, targets = table[:, :-1], (table[:, -1] == 0).astype(int)  # the file has 0 for malignant
train, public, sealed = np.split(np.random.default_rng(0).permutation(len(targets)), [180, 350])

for folder in ("data", "labels"):
    Path(folder).mkdir(exist_ok=True)
np.save("data/train_features.npy", features[train])
np.save("data/train_targets.npy", targets[train])
for name, rows in (("public", public), ("sealed", sealed)):
    np.save(f"data/{name}.npy", features[rows])
    np.savetxt("labels/partial.txt", targets[rows], fmt="%d")
    # The sealed file marks the work as done, so it must never exist in part.
    Path("labels/partial.txt").replace(f"labels/{name}.txt")
