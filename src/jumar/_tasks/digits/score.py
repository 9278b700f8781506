"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys
from pathlib import Path

labels = [int(line) for line in Path(sys.argv[1]).read_text().split()]
lines = Path(os.environ["JUMAR_OUT"], "probabilities.txt").read_text().splitlines()
rows = [[float(word) for word in line.split()] for line in lines]

valid = all(len(row) == 10 and min(row) >= 0 and abs(sum(row) - 1) < 1e-4 for row in rows)
if len(rows) != len(labels) or not valid:
    sys.exit(f"Expected {len(labels)} rows of ten probabilities that sum to 1.")

pairs = list(zip(rows, labels, strict=True))
losses = [-math.log(max(row[label], 1e-15)) for row, label in pairs]
right = sum(row.index(max(row)) == label for row, label in pairs)
report = {
    "log_loss": sum(losses) / len(losses),
    "feedback": f"{right} of {len(labels)} images are classified correctly.",
    "items": losses,
}
print(json.dumps(report))
