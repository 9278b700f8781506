"""A greedy tour, improved by simulated annealing over 2-opt moves."""

import math
import random

MOVES = 2400  # for each instance, shared among the restarts. tune: off
RESTARTS = 2  # tune: 1..4
NEIGHBOURS = 20  # how many of a city's nearest it may be joined to. tune: 2..40 log
OUTLIER_PULL = 0.0  # how much the greedy tour favours cities far from the centre. tune: -0.2..0.9
# Temperatures are in units of the greedy tour's mean edge.
START_TEMPERATURE = 0.4  # tune: 0.02..1 log
END_TEMPERATURE = 0.1  # tune: 0.005..0.3 log

Matrix = list[list[float]]


def find_tour(cities: list[list[float]], rng: random.Random) -> list[int]:
    """The order in which to visit `cities`, each an [x, y]. The tour returns to its start."""
    points = [tuple(city) for city in cities]
    distances = [[math.dist(a, b) for b in points] for a in points]
    near = [sorted(range(len(row)), key=row.__getitem__)[1 : NEIGHBOURS + 1] for row in distances]
    centre = [sum(axis) / len(points) for axis in zip(*points, strict=True)]
    bonuses = [OUTLIER_PULL * math.dist(point, centre) for point in points]
    starts = [greedy(distances, bonuses, rng) for _ in range(RESTARTS)]
    tours = [anneal(start, distances, near, rng) for start in starts]
    return min(tours, key=lambda tour: length(tour, distances))


def length(tour: list[int], distances: Matrix) -> float:
    return sum(distances[tour[at - 1]][city] for at, city in enumerate(tour))


def greedy(distances: Matrix, bonuses: list[float], rng: random.Random) -> list[int]:
    left = list(range(len(distances)))
    tour = [left.pop(rng.randrange(len(left)))]
    while left:
        row = distances[tour[-1]]
        costs = [row[city] - bonuses[city] for city in left]
        tour.append(left.pop(costs.index(min(costs))))
    return tour


def anneal(
    tour: list[int], distances: Matrix, near: list[list[int]], rng: random.Random
) -> list[int]:
    size, moves = len(tour), MOVES // RESTARTS
    temperature = START_TEMPERATURE * length(tour, distances) / size
    cooling = (END_TEMPERATURE / START_TEMPERATURE) ** (1 / moves)
    for move in range(moves):
        temperature *= cooling
        # Replace the edges a-b and c-d with a-c and b-d, by reversing what lies between.
        i = move % size
        a, b = tour[i], tour[i - 1]
        c = near[a][int(rng.random() * NEIGHBOURS)]
        j = tour.index(c)
        d = tour[j - 1]
        change = distances[a][c] + distances[b][d] - distances[a][b] - distances[c][d]
        if change < 0 or rng.random() < math.exp(-change / temperature):
            low, high = (i, j) if i < j else (j, i)
            tour[low:high] = reversed(tour[low:high])
    return tour
