"""Check each tour, and divide its length by the lower bound. No candidate's code runs here."""

import json
import math
import os
import sys

with open(sys.argv[1]) as file:
    instances = json.load(file)
with open(os.path.join(os.environ["JUMAR_OUT"], "tours.json")) as file:
    tours = json.load(file)
if not isinstance(tours, list) or len(tours) != len(instances):
    sys.exit(f"Expected {len(instances)} tours.")

ratios = []
for number, (instance, tour) in enumerate(zip(instances, tours, strict=True)):
    cities = instance["cities"]
    indices = isinstance(tour, list) and all(type(city) is int for city in tour)
    if not indices or sorted(tour) != list(range(len(cities))):
        sys.exit(f"Tour {number} must list each city from 0 to {len(cities) - 1} exactly once.")
    length = sum(math.dist(cities[tour[at - 1]], cities[city]) for at, city in enumerate(tour))
    ratios.append(length / instance["bound"])

even, clustered = (sum(part) / len(part) - 1 for part in (ratios[::2], ratios[1::2]))
report = {
    "length_ratio": sum(ratios) / len(ratios),
    "feedback": f"Above the bound: {even:.1%} on even spreads, {clustered:.1%} on clusters.",
    "items": ratios,
}
print(json.dumps(report))
