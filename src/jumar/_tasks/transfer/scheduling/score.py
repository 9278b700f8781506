"""Check each order, and divide its makespan by a lower bound. No candidate's code runs here."""

import json
import os
import sys


def makespan(jobs: list[list[int]]) -> int:
    free = [0] * len(jobs[0])
    for job in jobs:
        clock = 0
        for machine, time in enumerate(job):
            free[machine] = clock = max(clock, free[machine]) + time
    return free[-1]


def bound(jobs: list[list[int]]) -> int:
    """A machine waits for some job to reach it, does all its work, and sees some job out."""
    return max(
        min(sum(job[:machine]) for job in jobs)
        + sum(job[machine] for job in jobs)
        + min(sum(job[machine + 1 :]) for job in jobs)
        for machine in range(len(jobs[0]))
    )


with open(sys.argv[1]) as file:
    instances = json.load(file)
with open(os.path.join(os.environ["JUMAR_OUT"], "orders.json")) as file:
    orders = json.load(file)
if not isinstance(orders, list) or len(orders) != len(instances):
    sys.exit(f"Expected {len(instances)} orders.")

ratios = []
for number, (instance, order) in enumerate(zip(instances, orders, strict=True)):
    times = instance["times"]
    indices = isinstance(order, list) and all(type(job) is int for job in order)
    if not indices or sorted(order) != list(range(len(times))):
        sys.exit(f"Order {number} must list each job from 0 to {len(times) - 1} exactly once.")
    ratios.append(makespan([times[job] for job in order]) / bound(times))

report = {
    "makespan_ratio": sum(ratios) / len(ratios),
    "feedback": f"Makespans lie {min(ratios) - 1:.1%} to {max(ratios) - 1:.1%} above their bounds.",
    "items": ratios,
}
print(json.dumps(report))
