"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys

HORIZON, AIRPORTS = 12, 3
WIDTH = HORIZON * AIRPORTS
LARGEST = 1e6


def read(path: str) -> list[list[float]]:
    with open(path, encoding="ascii") as lines:
        return [[float(word) for word in line.split()] for line in lines]


def mean(values: list[float]) -> float:
    return sum(values) / len(values)


def judge(rows: list[list[float]], labels: list[list[float]]) -> dict[str, object]:
    """A line of labels is the case's week, and then its changes by hour and airport."""
    sound = all(len(row) == WIDTH and all(abs(x) < LARGEST for x in row) for row in rows)
    if len(rows) != len(labels) or not sound:
        return {"error": f"Expected {len(labels)} rows of {WIDTH} numbers within {LARGEST:g} of 0."}
    squares = [
        [(guess - truth) ** 2 for guess, truth in zip(row, label[1:], strict=True)]
        for row, label in zip(rows, labels, strict=True)
    ]
    ahead = {
        hour: mean([mean(case[AIRPORTS * (hour - 1) : AIRPORTS * hour]) for case in squares])
        for hour in (1, 3, 6, 12)
    }
    errors = ", ".join(f"{math.sqrt(square):.1f} at {hour} h" for hour, square in ahead.items())
    items = [mean(case) for case in squares]
    return {
        "rmse": math.sqrt(mean(items)),
        "feedback": f"The error is {errors}.",
        "items": items,
        "groups": [int(label[0]) for label in labels],
    }


try:
    rows = read(os.path.join(os.environ["JUMAR_OUT"], "predictions.txt"))
except (OSError, ValueError):
    rows = []
print(json.dumps(judge(rows, read(sys.argv[1]))))
