"""Generate boards that can be solved, and a policy that knows nothing. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import numpy as np
from mlp import fresh  # type: ignore[import-not-found]
from sokoban import MOVES, SIGHT, SIZE, WIDTH  # type: ignore[import-not-found]
from world import LEVELS, SENSES, SHAPES  # type: ignore[import-not-found]

Board = tuple[frozenset[int], int, int, int]

WALLS, LONGEST = 3, 8
SQUARES = [(SIGHT + row) * WIDTH + SIGHT + column for row in range(SIZE) for column in range(SIZE)]


def solvable(floor: frozenset[int], player: int, box: int, goal: int) -> bool:
    """Within the longest solution, and not by walking in one direction."""
    rows, columns = zip(*(divmod(square, WIDTH) for square in (player, box, goal)), strict=True)
    if (len({*rows}) == 1 or len({*columns}) == 1) and sorted((player, box, goal))[1] == box:
        return False
    frontier = seen = {(player, box)}
    for _ in range(LONGEST):
        pushes = ((p + m, b + m * (p + m == b)) for p, b in frontier for m in MOVES.tolist())
        frontier = {(p, b) for p, b in pushes if p in floor and b in floor} - seen
        if any(b == goal for _, b in frontier):
            return True
        seen = seen | frontier
    return False


def generate(path: str, count: int, used: set[Board]) -> None:
    boards: list[Board] = []
    while len(boards) < count:
        free = rng.permutation(SQUARES)[WALLS:].tolist()
        board = (frozenset(free), free[0], free[1], free[2])
        if board not in used and solvable(*board):
            used.add(board)
            boards.append(board)
    floors, player, box, goal = zip(*boards, strict=True)
    walls = [[square not in floor for square in range(WIDTH * WIDTH)] for floor in floors]
    np.savez(path, walls=walls, player=player, box=box, goal=goal, shuffle=shuffle)


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
used: set[Board] = set()
# With no seed: this file is public, and a candidate could otherwise generate them too.
rng = np.random.default_rng()
shuffle = rng.permutation(SENSES)
for path, count in (("data/boards", LEVELS), ("heldout/valid", 1000), ("heldout/test", 2000)):
    generate(path, count, used)
np.savez("data/start", **fresh(SHAPES, np.random.default_rng(0)))
Path("data/ready").touch()
