"""Check each packing, and divide its bins by the lower bound. No candidate's code runs here."""

import json
import os
import sys

CAPACITY = 1000

with open(sys.argv[1]) as file:
    instances = json.load(file)
with open(os.path.join(os.environ["JUMAR_OUT"], "packings.json")) as file:
    packings = json.load(file)
if not isinstance(packings, list) or len(packings) != len(instances):
    sys.exit(f"Expected {len(instances)} packings.")

ratios, fills = [], []
for number, (instance, bins) in enumerate(zip(instances, packings, strict=True)):
    items = instance["items"]
    if not isinstance(bins, list) or not all(isinstance(held, list) and held for held in bins):
        sys.exit(f"Packing {number} must be a list of bins, each a list of one item or more.")
    packed = [item for held in bins for item in held]
    if any(type(item) is not int for item in packed) or sorted(packed) != list(range(len(items))):
        sys.exit(f"Packing {number} must hold each item from 0 to {len(items) - 1} exactly once.")
    for held in bins:
        loads = [sum(needs) for needs in zip(*(items[item] for item in held), strict=True)]
        if max(loads) > CAPACITY:
            sys.exit(f"Packing {number} has a bin over its capacity of {CAPACITY}: {loads}.")
        fills.append(sum(loads) / len(loads) / CAPACITY)
    bound = max(sum(needs) for needs in zip(*items, strict=True)) / CAPACITY
    ratios.append(len(bins) / bound)

fills.sort()
median, low = fills[len(fills) // 2], fills[len(fills) // 10]
report = {
    "bins_ratio": sum(ratios) / len(ratios),
    "feedback": f"The median bin is {median:.0%} full, and a tenth are under {low:.0%}.",
    "items": ratios,
}
print(json.dumps(report))
