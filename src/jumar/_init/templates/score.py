"""Score the predictions against the labels. No candidate's code runs here."""

import json
import math
import os
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from statistics import fmean
from typing import Any

LEAST_PROBABILITY = 1e-15


def number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e50:
        raise ValueError("each prediction or probability must be a finite number")
    return float(value)


def chances_in(prediction: Any) -> dict[str, float]:
    if not isinstance(prediction, dict):
        raise ValueError("each prediction must be {class: probability}")
    chances = {name: number(chance) for name, chance in prediction.items()}
    total = sum(chances.values())
    if abs(total - 1) > 1e-4 or min(chances.values()) < 0:
        raise ValueError("each row's probabilities must add up to 1, with none below 0")
    return chances


def likeliest(chances: dict[str, float]) -> str:
    return max(sorted(chances), key=lambda name: chances[name])


def item(metric: str, prediction: Any, label: Any) -> float:
    if metric == "rmse":
        return (number(prediction) - number(label)) ** 2
    if metric == "mae":
        return abs(number(prediction) - number(label))
    chances = chances_in(prediction)
    if metric == "accuracy":
        return float(likeliest(chances) == label)
    return -math.log(max(chances.get(label, 0) / sum(chances.values()), LEAST_PROBABILITY))


def area(scores: list[float], hits: list[bool]) -> float:
    """How often a row of the class outranks another row. A tie counts half."""
    others = sorted(score for score, hit in zip(scores, hits, strict=True) if not hit)
    own = [score for score, hit in zip(scores, hits, strict=True) if hit]
    beaten = sum(bisect_left(others, score) + bisect_right(others, score) for score in own)
    return beaten / (2 * len(own) * len(others))


def auc(rows: list[dict[str, float]], labels: list[str], positive: str | None) -> dict[str, Any]:
    classes = sorted(set(labels)) if positive is None else [positive]
    table = [[row.get(name, 0.0) for name in classes] for row in rows]
    if len(classes) == 2:  # two are left of more, so one ranking decides
        classes, table = classes[1:], [row[1:] for row in table]
    areas = [
        area([row[at] for row in table], [one == name for one in labels])
        for at, name in enumerate(classes)
    ]
    if len(classes) > 1:
        return {"auc": fmean(areas), "predictions": table, "truth": labels}
    truth = [int(label == classes[0]) for label in labels]
    return {"auc": areas[0], "predictions": [row[0] for row in table], "truth": truth}


def f1(rows: list[dict[str, float]], labels: list[str], positive: str | None) -> dict[str, Any]:
    guesses: list[Any] = [likeliest(row) for row in rows]
    truth: list[Any] = labels
    if positive is not None:
        guesses, truth = ([int(one == positive) for one in side] for side in (guesses, labels))
    else:  # the classes that no row has count as one
        known = set(labels)
        guesses = [guess if guess in known else "" for guess in guesses]
    named = Counter([*guesses, *truth])
    right = Counter(one for one, other in zip(guesses, truth, strict=True) if one == other)
    classes = named if positive is None else [1]
    value = fmean(2 * right[name] / named[name] for name in classes)
    return {"f1": value, "predictions": guesses, "truth": truth}


def score(
    metric: str, predictions: Any, labels: list[Any], positive: str | None = None
) -> dict[str, Any]:
    if not isinstance(predictions, list) or len(predictions) != len(labels):
        raise ValueError(f"there must be {len(labels)}, one for each row")
    if metric in ("auc", "f1"):
        return (auc if metric == "auc" else f1)([*map(chances_in, predictions)], labels, positive)
    items = [item(metric, *pair) for pair in zip(predictions, labels, strict=True)]
    return {metric: math.sqrt(fmean(items)) if metric == "rmse" else fmean(items), "items": items}


if __name__ == "__main__":
    metric, path = sys.argv[1:]
    with open(path, encoding="utf-8") as file:
        truth = json.load(file)
    labels, positive = truth.pop("labels"), truth.pop("positive", None)
    try:
        with open(os.path.join(os.environ["JUMAR_OUT"], "predictions.json"), "rb") as out:
            result = score(metric, json.load(out), labels, positive) | truth
    except (OSError, ValueError, RecursionError) as error:
        result = {metric: None, "error": f"The predictions cannot be scored: {error}."}
    print(json.dumps(result))
