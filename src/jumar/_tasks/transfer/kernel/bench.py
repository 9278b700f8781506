"""The micro-benchmark: call the kernel on a few plates, and leave its results for the scorer."""

import json
import os
from array import array

from kernel import diffuse  # type: ignore[import-not-found]

ROUNDS = 2

with open("data/bench.json") as file:
    plates = json.load(file)

results = array("d")
for plate in plates * ROUNDS:
    for row in diffuse([row.copy() for row in plate]):
        results.extend(row)

with open(os.path.join(os.environ["JUMAR_OUT"], "results.bin"), "wb") as out:
    results.tofile(out)
