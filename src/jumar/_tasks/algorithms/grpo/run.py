"""Train the policy, and leave the last three checkpoints that `train` yields.

The algorithm runs in a child, and the game in this process. So it cannot read the boards or how its
views are shuffled, and cannot write a solver's moves as labels.
"""

import ctypes
import os
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing import Pipe

import numpy as np
from checkpoints import save  # type: ignore[import-not-found]
from sokoban import look, move, solved  # type: ignore[import-not-found]
from world import RESET, SHAPES, World  # type: ignore[import-not-found]

ours, theirs = Pipe()
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE: no child may read this process
with open("data/boards.npz", "rb") as file:
    if "JUMAR_SPLIT" in os.environ:  # it is then this trial's own copy
        os.unlink(file.name)
    if child := os.fork():
        levels = dict(np.load(file))

if not child:
    import jax
    from compute import allow, charge  # type: ignore[import-not-found]

    ours.close()
    # This generator compiles a second sooner than the default.
    key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
    start = jax.device_put(dict(np.load("data/start.npz")))
    with allow(6e10):
        save(import_module("algorithm").train(start, World(theirs, charge), key), SHAPES)
    sys.exit()

theirs.close()
shuffle, boards = levels.pop("shuffle"), levels
with suppress(EOFError, ConnectionError):
    while (asked := np.frombuffer(ours.recv_bytes(), np.int32)).size:
        if asked[0] == RESET:
            boards = {name: array[asked[1:]] for name, array in levels.items()}
        else:
            boards = move(boards, asked[1:])
        ours.send_bytes(np.column_stack([solved(boards), look(boards, shuffle)]).tobytes())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
