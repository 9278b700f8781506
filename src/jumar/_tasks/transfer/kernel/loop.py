"""The real loop: heat a plate, let the heat spread, and repeat. The scorer gets every step."""

import json
import os
from array import array

from kernel import diffuse  # type: ignore[import-not-found]

with open("data/loop.json") as file:
    simulation = json.load(file)

plate, results = simulation["start"], array("d")
for heaters in simulation["steps"]:
    heated = [list(row) for row in plate]
    for i, j, heat in heaters:
        heated[i][j] += heat
    plate = diffuse(heated)
    for row in plate:
        results.extend(row)

with open(os.path.join(os.environ["JUMAR_OUT"], "results.bin"), "wb") as out:
    results.tofile(out)
