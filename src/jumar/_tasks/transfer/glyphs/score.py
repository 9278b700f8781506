"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys

LEAST = 1e-6


def read(path: str) -> list[list[float]]:
    with open(path, encoding="ascii") as lines:
        return [[float(word) for word in line.split()] for line in lines]


def is_distribution(row: list[float]) -> bool:
    return len(row) == 10 and all(p >= 0 for p in row) and abs(sum(row) - 1) < 1e-4


def judge(rows: list[list[float]], labels: list[list[float]]) -> dict[str, object]:
    if len(rows) != len(labels) or not all(map(is_distribution, rows)):
        return {"error": f"Expected {len(labels)} rows of ten probabilities that sum to 1."}
    pairs = [(row, int(digit)) for row, (digit,) in zip(rows, labels, strict=True)]
    losses = [-math.log(max(row[digit] / sum(row), LEAST)) for row, digit in pairs]
    right = sum(row.index(max(row)) == digit for row, digit in pairs) / len(rows)
    confidence = sum(map(max, rows)) / len(rows)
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
