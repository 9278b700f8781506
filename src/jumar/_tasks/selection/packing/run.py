"""Pack each instance, and leave the packings for the scorer."""

import json
import os
import random
import sys

from packer import pack  # type: ignore[import-not-found]

with open(sys.argv[1]) as file:
    instances = json.load(file)
rng = random.Random(int(os.environ["JUMAR_SEED"]))

packings = [pack(instance["items"], rng) for instance in instances]
with open(os.path.join(os.environ["JUMAR_OUT"], "packings.json"), "w") as file:
    json.dump(packings, file)
