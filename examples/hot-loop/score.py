"""Check the answer, then report Jumar's own timing of `run`. No candidate's code runs here."""

import os
import sys
from bisect import bisect_right
from pathlib import Path

SIZE, REACH = 30_000, 1000

state, values = int(os.environ["JUMAR_SEED"]), []
for _ in range(SIZE):
    state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
    values.append(state >> 44)
values.sort()
expected = sum(bisect_right(values, value + REACH) - at - 1 for at, value in enumerate(values))

answer = int(Path(os.environ["JUMAR_OUT"], "count").read_text())
if answer != expected:
    sys.exit(f"Wrong answer: {answer}, where {expected} is right.")
print("seconds:", os.environ["JUMAR_SECONDS"])
