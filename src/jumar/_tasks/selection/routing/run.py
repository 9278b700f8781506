"""Find a tour for each instance, and leave them for the scorer."""

import json
import os
import random
import sys

from tour import find_tour  # type: ignore[import-not-found]

with open(sys.argv[1]) as file:
    instances = json.load(file)
rng = random.Random(int(os.environ["JUMAR_SEED"]))

tours = [find_tour(instance["cities"], rng) for instance in instances]
with open(os.path.join(os.environ["JUMAR_OUT"], "tours.json"), "w") as file:
    json.dump(tours, file)
