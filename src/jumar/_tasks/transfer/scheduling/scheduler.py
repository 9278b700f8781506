"""Dispatch the jobs by a weighted rule, then try moving a few of them."""

import random

IDLE_WEIGHT = 0.1  # the cost of a machine that waits for a job. tune: 0.03..10 log
QUEUE_WEIGHT = 0.2  # the cost of a job that waits for a machine. tune: 0.01..2 log
SLOPE_WEIGHT = 0.1  # favours jobs that are quick at first and slow at the end. tune: 0.03..3 log
LENGTH_WEIGHT = 0.0  # favours long jobs, or short ones if negative. tune: -0.5..0.5
MOVES = 40  # for each instance. tune: off
REACH = 2  # the most places by which a job is moved. tune: 1..39 log


def schedule(times: list[list[int]], rng: random.Random) -> list[int]:
    """The order of the jobs, given `times[job][machine]`."""
    order = dispatch(times)
    best = makespan(order, times)
    for _ in range(MOVES):
        moved, source = order.copy(), rng.randrange(len(order))
        target = source + rng.choice((-1, 1)) * rng.randint(1, REACH)
        moved.insert(max(target, 0), moved.pop(source))
        if (span := makespan(moved, times)) <= best:
            order, best = moved, span
    return order


def dispatch(times: list[list[int]]) -> list[int]:
    machines = len(times[0])
    tilts = [2 * machine / (machines - 1) - 1 for machine in range(machines)]
    urgency = [
        sum(t * (SLOPE_WEIGHT * tilt + LENGTH_WEIGHT) for t, tilt in zip(job, tilts, strict=True))
        for job in times
    ]
    order, left, free = [], list(range(len(times))), [0] * machines
    while left:
        chosen = min(left, key=lambda job: delay(times[job], free) - urgency[job])
        left.remove(chosen)
        order.append(chosen)
        advance(free, times[chosen])
    return order


def delay(job: list[int], free: list[int]) -> float:
    """The cost of the waiting, if `job` goes next on machines that come free at these times."""
    clock, idle, queued = free[0], 0, 0
    for machine, time in enumerate(job):
        gap = clock - free[machine]
        if gap > 0:
            idle += gap
            clock += time
        else:
            queued -= gap
            clock += time - gap
    return IDLE_WEIGHT * idle + QUEUE_WEIGHT * queued


def advance(free: list[int], job: list[int]) -> None:
    clock = 0
    for machine, time in enumerate(job):
        if free[machine] > clock:
            clock = free[machine]
        free[machine] = clock = clock + time


def makespan(order: list[int], times: list[list[int]]) -> int:
    free = [0] * len(times[0])
    for job in order:
        advance(free, times[job])
    return free[-1]
