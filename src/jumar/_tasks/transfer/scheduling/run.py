"""Order the jobs of each instance, and leave the orders for the scorer."""

import json
import os
import random
import sys

from scheduler import schedule  # type: ignore[import-not-found]

with open(sys.argv[1]) as file:
    instances = json.load(file)
rng = random.Random(int(os.environ["JUMAR_SEED"]))

orders = [schedule(instance["times"], rng) for instance in instances]
with open(os.path.join(os.environ["JUMAR_OUT"], "orders.json"), "w") as file:
    json.dump(orders, file)
