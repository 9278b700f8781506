"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys

LEAST = 1e-6


def read(path: str) -> list[list[float]]:
    with open(path, encoding="ascii") as lines:
        return [[float(word) for word in line.split()] for line in lines]


def judge(rows: list[list[float]], labels: list[list[float]]) -> dict[str, object]:
    if len(rows) != len(labels) or not all(len(row) == 1 and 0 <= row[0] <= 1 for row in rows):
        return {"error": f"Expected {len(labels)} probabilities, each from 0 to 1."}
    chances = [p if sick else 1 - p for (p,), (sick,) in zip(rows, labels, strict=True)]
    losses = [-math.log(max(chance, LEAST)) for chance in chances]
    right = sum(chance > 0.5 for chance in chances) / len(rows)
    confidence = sum(max(chance, 1 - chance) for chance in chances) / len(rows)
    return {
        "log_loss": sum(losses) / len(losses),
        "feedback": f"{right:.0%} are classified correctly, at {confidence:.0%} mean confidence.",
        "items": losses,
    }


try:
    rows = read(os.path.join(os.environ["JUMAR_OUT"], "predictions.txt"))
except (OSError, ValueError):
    rows = []
print(json.dumps(judge(rows, read(sys.argv[1]))))
