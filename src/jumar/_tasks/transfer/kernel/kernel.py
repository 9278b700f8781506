"""One implicit step of the heat equation, by successive over-relaxation."""

from functools import lru_cache

RELAXATION = 1.0  # tune: 1..1.5
TOLERANCE = 1e-8  # on the largest residual. tune: 5e-9..1e-4 log
CHECK_EVERY = 1  # sweeps between looks at the residual. tune: 1..16 log
MARGIN = 64  # how many rows heat may travel beyond those that hold some. tune: 8..64 log
CACHE_SIZE = 1  # how many results are remembered. tune: 1..32 log

Plate = list[list[float]]


def diffuse(plate: Plate) -> Plate:
    """The `u` for which 5 * u[i][j], less its four neighbours, is plate[i][j]. Outside is zero."""
    return [row.copy() for row in solve(tuple(map(tuple, plate)))]


@lru_cache(CACHE_SIZE)
def solve(plate: tuple[tuple[float, ...], ...]) -> Plate:
    border = [0.0] * (len(plate[0]) + 2)
    given = [border, *([0.0, *row, 0.0] for row in plate), border]
    u = [row.copy() for row in given]
    if warm := [i for i, row in enumerate(given) if any(row)]:
        rows = range(max(warm[0] - MARGIN, 1), min(warm[-1] + MARGIN, len(plate)) + 1)
        while residual(u, given, rows) > TOLERANCE:
            for _ in range(CHECK_EVERY):
                sweep(u, given, rows)
    return [row[1:-1] for row in u[1:-1]]


def sweep(u: Plate, given: Plate, rows: range) -> None:
    for i in rows:
        for j in range(1, len(u[i]) - 1):
            around = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]
            u[i][j] += RELAXATION * ((given[i][j] + around) / 5 - u[i][j])


def residual(u: Plate, given: Plate, rows: range) -> float:
    return max(
        abs(given[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 5 * u[i][j])
        for i in rows
        for j in range(1, len(u[i]) - 1)
    )
