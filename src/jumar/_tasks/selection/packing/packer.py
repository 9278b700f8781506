"""Fill one bin at a time, greedily and with some noise, and keep the best of a few attempts."""

import random

CAPACITY = 1000  # of each resource. tune: off
LOOKS = 24  # for each place in a bin, shared among the attempts. tune: off
ATTEMPTS = 1  # tune: 1..8
PEAK_WEIGHT = 0.0  # of an item's largest need in its bulk, beside its mean need. tune: 0..4
BALANCE_WEIGHT = 0.1  # the penalty for leaving the resources unevenly used. tune: 0.03..10 log
NOISE = 140.0  # tune: 3..600 log
SHUFFLE = 400.0  # the noise in the order, bulkiest first, in which items queue. tune: 3..1000 log


def pack(items: list[list[int]], rng: random.Random) -> list[list[int]]:
    """The indices of the items in each bin. An item is its need for each of three resources."""
    bulks = [(sum(item) / 3 + PEAK_WEIGHT * max(item)) / (1 + PEAK_WEIGHT) for item in items]
    queue = sorted(range(len(items)), key=lambda item: SHUFFLE * rng.random() - bulks[item])
    bins = []
    while queue:
        attempts = [fill(queue, items, bulks, rng) for _ in range(ATTEMPTS)]
        best = max(attempts, key=lambda held: sum(bulks[item] for item in held))
        bins.append(best)
        queue = [item for item in queue if item not in best]
    return bins


def fill(
    queue: list[int], items: list[list[int]], bulks: list[float], rng: random.Random
) -> list[int]:
    """Start with the head of the queue. Then add the best of the first few that fit, and so on."""
    held, chosen = [], queue[0]
    x = y = z = CAPACITY
    while True:
        held.append(chosen)
        x, y, z = x - items[chosen][0], y - items[chosen][1], z - items[chosen][2]
        options = []
        for item in queue:
            a, b, c = items[item]
            if a <= x and b <= y and c <= z and item not in held:
                unevenness = max(x - a, y - b, z - c) - min(x - a, y - b, z - c)
                merit = bulks[item] - BALANCE_WEIGHT * unevenness + NOISE * rng.random()
                options.append((merit, item))
                if len(options) * ATTEMPTS >= LOOKS:
                    break
        if not options:
            return held
        chosen = max(options)[1]
