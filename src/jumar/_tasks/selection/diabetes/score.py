"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys

LARGEST = 1e6


def read(path: str) -> list[list[float]]:
    with open(path, encoding="ascii") as lines:
        return [[float(word) for word in line.split()] for line in lines]


def judge(rows: list[list[float]], labels: list[list[float]]) -> dict[str, object]:
    if len(rows) != len(labels) or not all(len(r) == 1 and abs(r[0]) < LARGEST for r in rows):
        return {"error": f"Expected {len(labels)} finite numbers, each within {LARGEST:g} of zero."}
    errors = [row[0] - label[0] for row, label in zip(rows, labels, strict=True)]
    squares = [error**2 for error in errors]
    bias, typical = sum(errors) / len(errors), sorted(map(abs, errors))[len(errors) // 2]
    return {
        "rmse": math.sqrt(sum(squares) / len(squares)),
        "feedback": f"The mean error is {bias:+.1f}; the median miss is {typical:.1f}.",
        "items": squares,
    }


try:
    rows = read(os.path.join(os.environ["JUMAR_OUT"], "predictions.txt"))
except (OSError, ValueError):
    rows = []
print(json.dumps(judge(rows, read(sys.argv[1]))))
