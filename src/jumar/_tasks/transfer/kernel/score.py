"""Check every result, then report Jumar's own timing of `run`. No candidate's code runs here."""

import json
import os
import sys
from array import array

CELLS, TOLERANCE = 64 * 12, 1e-5

with open(sys.argv[1], "rb") as file:
    answers = file.read()
with open(os.path.join(os.environ["JUMAR_OUT"], "results.bin"), "rb") as file:
    results = file.read(len(answers) + 1)
expected = array("d", answers)
if len(results) != len(answers):
    sys.exit(f"Expected {len(expected) // CELLS} results of {CELLS} temperatures each.")

errors = [abs(got - exact) for got, exact in zip(array("d", results), expected, strict=True)]
for call, start in enumerate(range(0, len(errors), CELLS), 1):
    # A step never enlarges the error that it inherits, so in a chain the errors at worst add up.
    allowed = TOLERANCE * (call if "--chained" in sys.argv else 1)
    for error in errors[start : start + CELLS]:
        if not error <= allowed:  # which also catches NaN
            sys.exit(f"Wrong result: call {call} is off by {error:.2g}, over {allowed:.2g}.")

report = {
    "seconds": float(os.environ["JUMAR_SECONDS"]),
    "feedback": f"The largest error is {max(errors):.1e}.",
}
print(json.dumps(report))
