"""Split scikit-learn's diabetes data: 180 patients to train on, 120 public, 142 sealed. Runs once.

The data is from "Least Angle Regression", by B. Efron, T. Hastie, I. Johnstone and R. Tibshirani
(Annals of Statistics, 2004), as shipped with scikit-learn.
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

features = np.loadtxt(source / "diabetes_data_raw.csv.gz")
targets = np.loadtxt(source / "diabetes_target.csv.gz")
train, public, sealed = np.split(np.random.default_rng(0).permutation(len(targets)), [180, 300])

for folder in ("data", "labels"):
    Path(folder).mkdir(exist_ok=True)
np.save("data/train_features.npy", features[train])
np.save("data/train_targets.npy", targets[train])
for name, rows in (("public", public), ("sealed", sealed)):
    np.save(f"data/{name}.npy", features[rows])
    np.savetxt("labels/partial.txt", targets[rows], fmt="%d")
    # The sealed file marks the work as done, so it must never exist in part.
    Path("labels/partial.txt").replace(f"labels/{name}.txt")
