"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys
from typing import Any

LEAST_PROBABILITY = 1e-15


def number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e50:
        raise ValueError("each prediction or probability must be a finite number")
    return float(value)


def item(metric: str, prediction: Any, label: Any) -> float:
    if metric == "rmse":
        return (number(prediction) - number(label)) ** 2
    if metric == "mae":
        return abs(number(prediction) - number(label))
    if not isinstance(prediction, dict):
        raise ValueError("each prediction must be {class: probability}")
    chances = {name: number(chance) for name, chance in prediction.items()}
    total = sum(chances.values())
    if abs(total - 1) > 1e-4 or min(chances.values()) < 0:
        raise ValueError("each row's probabilities must add up to 1, with none below 0")
    if metric == "accuracy":
        return float(max(sorted(chances), key=lambda name: chances[name]) == label)
    return -math.log(max(chances.get(label, 0) / total, LEAST_PROBABILITY))


def score(metric: str, predictions: Any, labels: list[Any]) -> dict[str, Any]:
    if not isinstance(predictions, list) or len(predictions) != len(labels):
        raise ValueError(f"there must be {len(labels)}, one for each row")
    items = [item(metric, *pair) for pair in zip(predictions, labels, strict=True)]
    mean = math.fsum(items) / len(items)
    return {metric: math.sqrt(mean) if metric == "rmse" else mean, "items": items}


if __name__ == "__main__":
    metric, path = sys.argv[1:]
    with open(path, encoding="utf-8") as file:
        truth = json.load(file)
    try:
        with open(os.path.join(os.environ["JUMAR_OUT"], "predictions.json"), "rb") as out:
            result = score(metric, json.load(out), truth.pop("labels")) | truth
    except (OSError, ValueError, RecursionError) as error:
        result = {metric: None, "error": f"The predictions cannot be scored: {error}."}
    print(json.dumps(result))
