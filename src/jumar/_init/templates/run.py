"""Train, and leave one prediction for each row of the given file, whose labels are out of reach.

A row maps each column to a float if its kind is "number", to None if it is blank, and else to a
string. Dates are in ISO 8601. A "group" only tells which rows belong together.
"""

import csv
import json
import os
import sys
from typing import Any

from model import fit_predict  # type: ignore[import-not-found]

with open("splits/columns.json", encoding="utf-8") as file:
    columns = json.load(file)
target, kinds = columns["target"], columns["inputs"]
numbers = {name for name, kind in kinds.items() if kind == "number"}
if "classes" not in columns:
    numbers.add(target)


def read(path: str) -> list[dict[str, Any]]:
    with open(path, encoding="utf-8", newline="") as lines:
        return [
            {k: None if not v else float(v) if k in numbers else v for k, v in row.items()}
            for row in csv.DictReader(lines)
        ]


rows = read("splits/train.csv")
targets = [row.pop(target) for row in rows]
predictions = fit_predict(rows, targets, read(sys.argv[1]), kinds, int(os.environ["JUMAR_SEED"]))
with open(os.path.join(os.environ["JUMAR_OUT"], "predictions.json"), "w") as out:
    json.dump(list(predictions), out, default=float)
