"""A metric such as AUC is no mean over rows, so `items` cannot give its luck.

From a scorer's predictions and truth, this finds which metric it is, and computes it again without
each block of rows.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from jumar._kernel.items import blocks_of, fingerprint, prints_as
from jumar._trials.metric.values import Unreadable

BLOCKS = 20
_MOST_CLASSES = 2000
Rows = np.ndarray[Any, Any]
Metric = Callable[[Rows, Rows], Any]


def rescore(
    name: str, score: float, predictions: Any, truth: Any, groups: Sequence[object] | None
) -> tuple[list[float], str] | None:
    """`Outcome.rescored` and `rows`; None if no metric that is known here gives the score."""
    try:
        guess, true = np.array(predictions), np.array(truth)
    except ValueError:
        raise Unreadable(
            '"predictions" must have the same number of values for each row.'
        ) from None
    if true.ndim != 1 or guess.ndim not in (1, 2) or len(true) != len(guess) or not len(true):
        raise Unreadable('"predictions" and "truth" must be lists, with one entry for each row.')
    if groups is not None and (not isinstance(groups, list) or len(groups) != len(true)):
        raise Unreadable('"groups" must be a list that names one group for each row.')
    found = []
    with np.errstate(all="ignore"):
        for words, metric, (actual, predicted) in _candidates(true, guess):
            with suppress(ValueError, TypeError):
                value = float(metric(actual, predicted))
                named = bool(re.search(words.partition(" ")[0], name, re.IGNORECASE))
                for scale in (1, 100):  # it may be printed as a percentage
                    miss = abs(scale * value - score)
                    if prints_as(scale * value, score) and (named or miss < 1e-5):
                        found.append((not named, miss, words, scale, metric, actual, predicted))
        if not found:
            return None
        *_, words, scale, metric, actual, predicted = min(found, key=lambda one: one[:2])
        block = blocks_of(len(true), groups and list(map(str, groups)), BLOCKS)
        kept = [block >= 0, *(block != one for one in range(block.max() + 1))]
        try:
            values = [scale * float(metric(actual[rows], predicted[rows])) for rows in kept]
        except ValueError:
            return None
    rows = fingerprint([words], true.tolist(), np.bincount(block).tolist())
    return (values, rows) if len(values) > 2 and np.isfinite(values).all() else None


def _candidates(true: Rows, guess: Rows) -> Iterator[tuple[str, Metric, tuple[Rows, Rows]]]:
    """Each metric that fits these types: a pattern for its usual names, and then its variant."""
    numbers = guess.dtype.kind in "biuf"
    if numbers and guess.ndim == 1 and true.dtype.kind in "biuf":
        for words, metric in _OF_NUMBERS.items():
            yield words, metric, (true.astype(float), guess.astype(float))
    if true.dtype.kind == "O" or len(classes := np.unique(true)) > _MOST_CLASSES:
        return
    actual = np.searchsorted(classes, true)
    scores: Rows | None
    if guess.ndim == 2 and numbers and guess.shape[1] == len(classes):
        scores, labels = guess.astype(float), guess.argmax(axis=1)
    elif guess.ndim == 1 and numbers and len(classes) == 2 and not np.isin(guess, classes).all():
        scores, labels = np.column_stack([1.0 - guess, guess]), (guess >= 0.5).astype(int)
    elif guess.ndim == 1:
        known = np.isin(guess, classes)
        labels = np.where(known, np.searchsorted(classes, guess), len(classes))
        scores = np.eye(3)[labels][:, :2] if len(classes) == 2 else None
    else:
        return
    size = len(classes) + 1
    for words, of_table in _OF_LABELS.items():
        yield words, partial(_from_table, of_table, size), (actual, labels)
    for words, of_class in _OF_A_CLASS.items():
        for average, weigh in _AVERAGES.items():
            metric = partial(_from_table, partial(_averaged, of_class, weigh), size)
            yield f"{words} {average}", metric, (actual, labels)
    for words, ranking in _OF_RANKINGS.items() if scores is not None else ():
        assert scores is not None
        yield words, partial(_one_against_rest, ranking), (actual, scores)
    if scores is not None:
        yield "loss|entropy|nll", _log_loss, (actual, scores)


def _auc(positive: Rows, scores: Rows) -> Any:
    some, others = positive.sum(), (~positive).sum()
    return (rankdata(scores)[positive].sum() - some * (some + 1) / 2) / (some * others)


def _average_precision(positive: Rows, scores: Rows) -> Any:
    ahead = rankdata(-scores, "max")[positive]
    return np.mean(rankdata(-scores[positive], "max") / ahead)


def _one_against_rest(metric: Metric, actual: Rows, scores: Rows) -> Any:
    classes = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    return np.mean([metric(actual == one, scores[:, one]) for one in classes])


def _log_loss(actual: Rows, scores: Rows) -> Any:
    return -np.log(np.maximum(scores[np.arange(len(actual)), actual], 1e-15)).mean()


def _from_table(metric: Callable[[Rows], Any], size: int, actual: Rows, labels: Rows) -> Any:
    """The table has a row for each true class, and a column for each predicted one."""
    table = np.bincount(actual * size + labels, minlength=size * size)
    return metric(table.reshape(size, size).astype(float))


def _averaged(metric: Callable[..., Any], weigh: Callable[[Rows, Rows], Rows], table: Rows) -> Any:
    true, predicted = table.sum(axis=1), table.sum(axis=0)
    weights = weigh(true, predicted)
    return np.nan_to_num(metric(np.diag(table), true, predicted)) @ weights / weights.sum()


def _beyond_chance(table: Rows) -> Any:
    return np.trace(table) * table.sum() - table.sum(axis=1) @ table.sum(axis=0)


def _matthews(table: Rows) -> Any:
    spreads = [table.sum() ** 2 - (table.sum(axis=axis) ** 2).sum() for axis in (0, 1)]
    return _beyond_chance(table) / np.sqrt(spreads[0] * spreads[1])


def _kappa(table: Rows) -> Any:
    return _beyond_chance(table) / (table.sum() ** 2 - table.sum(axis=1) @ table.sum(axis=0))


def _correlation(true: Rows, guess: Rows) -> Any:
    return np.mean((true - true.mean()) * (guess - guess.mean())) / (true.std() * guess.std())


_OF_NUMBERS: dict[str, Metric] = {
    "rmse": lambda true, guess: np.sqrt(np.mean((true - guess) ** 2)),
    "mse|brier|loss": lambda true, guess: np.mean((true - guess) ** 2),
    "mae": lambda true, guess: np.mean(np.abs(true - guess)),
    "r2|r_?squared": lambda true, guess: 1 - np.mean((true - guess) ** 2) / true.var(),
    "pearson|corr": _correlation,
    "spearman|corr|rho": lambda true, guess: _correlation(rankdata(true), rankdata(guess)),
}
_OF_LABELS: dict[str, Callable[[Rows], Any]] = {
    "acc|micro": lambda table: np.trace(table) / table.sum(),
    "err": lambda table: 1 - np.trace(table) / table.sum(),
    "mcc|matthews": _matthews,
    "kappa": _kappa,
}
_OF_A_CLASS: dict[str, Callable[[Rows, Rows, Rows], Rows]] = {
    "f1|f_?score|dice": lambda right, true, predicted: 2 * right / (true + predicted),
    "iou|jaccard": lambda right, true, predicted: right / (true + predicted - right),
    "precision": lambda right, true, predicted: right / predicted,
    "recall|balanced|sensitiv": lambda right, true, predicted: right / true,
}
_AVERAGES: dict[str, Callable[[Rows, Rows], Rows]] = {
    "binary": lambda true, predicted: (np.arange(len(true)) == 1) * float(len(true) == 3),
    "macro": lambda true, predicted: (true + predicted > 0) * 1.0,
    "weighted": lambda true, predicted: true,
}
_OF_RANKINGS: dict[str, Metric] = {
    "auc|auroc": _auc,
    "(?<![a-z])m?ap(?![a-z])|average_?precision|au_?prc|pr_?auc": _average_precision,
}
