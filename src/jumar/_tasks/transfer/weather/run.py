"""Forecast, and leave one line for each case. The targets are out of reach here."""

import os
import sys

import numpy as np
from forecaster import forecast  # type: ignore[import-not-found]

record, windows = np.load("data/record.npy").astype(float), np.load(sys.argv[1]).astype(float)
shape = (len(windows), 12, 3)
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))

changes = np.asarray(forecast(record, windows, rng))
if changes.shape != shape:
    sys.exit(f"Expected forecasts shaped {shape}, not {changes.shape}.")
path = os.path.join(os.environ["JUMAR_OUT"], "predictions.txt")
np.savetxt(path, changes.reshape(len(changes), -1), fmt="%.9g")
