"""Refuses a table that reads as numbers but does not hold what it seems to."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import columns
from jumar._tables.cells import is_summary, key

_SUMMARY = re.compile(
    r"((macro|micro|weighted|row|overall)_)?(avg|average|mean|median|sum|total|overall|std|all)"
    r"(_(score|acc|accuracy|models|items))?|rank|pass_rate|success_rate"
)
_NOT_ITEMS = {*columns.SCORE, *columns.COST, *columns.REPEAT}
_ABOUT_MODELS = re.compile(
    r"((n|num|max|min|total|active|model|random|sampling|avg|mean|input|output|is|use)_?)*"
    r"(temp|temperature|top_?[pk]|min_p|seed|params?|parameters|size|tokens|new_tokens|shots?"
    r"|few_?shot|context(_length|_window)?|layers|steps?|epochs?|runs?|trials?|attempts?|repeats?"
    r"|lr|learning_rate|batch_size|weight_decay|dropout|(frequency|presence|repetition)_penalty"
    r"|flops|compute|cost|price|latency|time|runtime|duration|year|version|revision|checkpoint"
    r"|elo|bits|precision|quantized|quantization|open(_source|_weights?)?|reasoning|thinking"
    r"|(reasoning_)?effort|cot|chat|instruct|moe|fine_?tuned|do_sample|greedy|beams)"
    r"(_(b|m|k|billions?|millions?|usd|s|ms|sec|seconds|id|count))?"
)
RATINGS = "ratings from 1 to 5"
"""Their metric's name, so that a proxy reads a later model's in the same way."""
_FLOAT_ERROR = 1e-9
_THREE_DECIMALS = 5.1e-4


def are_ratings(values: Array, *, expected: bool) -> bool:
    """Unless they are `expected`, only whole numbers that use the scale up to its top."""
    known = values[~np.isnan(values)]
    if not known.size or known.min() < 1 or known.max() > 5:
        return False
    return expected or ({5} < (seen := {*np.unique(known)}) and seen <= {1, 2, 3, 4, 5})


def unit_scale(
    path: Path, values: Array, name: Callable[[int], str], *, in_percent: bool, ratings: bool
) -> tuple[Array, tuple[str, ...]]:
    """The values on [0, 1], and a note if they were not. `name` places one of them."""

    def first(mask: np.ndarray) -> str:
        at = int(mask.argmax())
        value = values.flat[at]
        return f"{name(at)} has {f'{100 * value:g}%' if in_percent else f'{value:.10g}'}"

    if np.isnan(values).all():
        raise InputError(f"{path} has no scores: every cell is blank.")
    if ratings:
        return (values - 1) / 4, (f"{path}: the scores are {RATINGS}, and were put on 0 to 1.",)
    outside = (values < -_FLOAT_ERROR) | (values > (1 if in_percent else 100) + _FLOAT_ERROR)
    if outside.any():
        raise InputError(
            f"{path}: {first(outside)}, which is out of range. Give scores from 0 to 1, and "
            "leave a missing one blank."
        )
    large = values > 1 + _FLOAT_ERROR
    if not large.any():
        return values.clip(0, 1), ()
    small = (values > 0) & ~large
    if small.any():
        raise InputError(
            f"{path}: {first(large)}, which is out of range, but {first(small)}. Percentages "
            "may be mixed with fractions. Write every score as a fraction from 0 to 1."
        )
    if np.nanmax(values) < 100:
        raise InputError(
            f"{path}: {first(large)}, which is out of range. These may be percentages, or marks "
            "on another scale. Write every score as a fraction from 0 to 1, or with a % sign."
        )
    note = f"{path}: the scores run from 0 to 100, and were read as percentages."
    return (values / 100).clip(0, 1), (note,)


def refuse_summaries(
    path: Path, models: Sequence[str], items: Sequence[str], scores: Array
) -> None:
    for model in filter(_sums_up, models):
        raise _summary(path, "model", model, "looks like a summary of the others")
    for item, values in zip(items, scores.T, strict=True):
        # A coding problem may well be called "median", but a summary is not all 0 and 1.
        if (_sums_up(item) or key(item) in _NOT_ITEMS) and not _binary(values):
            raise _summary(path, "item", item, "looks like a summary, or a fact about the models")
    for what, names, rows in (("model", models, scores), ("item", items, scores.T)):
        for at, others in ((-1, rows[:-1]), (0, rows[1:])):
            if _is_mean(rows[at], others):
                raise _summary(path, what, names[at], "is the mean of the others, so a summary")


def refuse_settings(path: Path, items: Sequence[str]) -> None:
    """For a wide table, whatever its values: a temperature or a seed is often 0 or 1."""
    for item in items:
        if _ABOUT_MODELS.fullmatch(key(re.sub(r"\W", " ", item))):
            raise _no_item(path, item, "is named like a setting, or a fact about the models")


def refuse_odd_columns(path: Path, items: Sequence[str], scores: Array) -> None:
    """Among many numbered items of 0 and 1, a few with a word for a name and other values."""
    numbered = np.array([bool(re.search(r"\d", item)) for item in items])
    binary = _binary(scores)
    if (usual := np.sum(numbered & binary)) >= max(5, 0.8 * len(items)):
        for at in np.flatnonzero(~numbered & ~binary).tolist():
            raise _no_item(path, items[at], f"is unlike the {usual:,} numbered items of 0 and 1")


def _no_item(path: Path, name: str, why: str) -> InputError:
    return InputError(
        f"{path}: the column {name!r} {why}. Remove it, as it would count as an item. If it is "
        "one, give a long table, with the columns model, item and score."
    )


def _sums_up(name: str) -> bool:
    return is_summary(name) or bool(_SUMMARY.fullmatch(key(re.sub(r"\W", " ", name))))


def _binary(values: Array) -> NDArray[np.bool_]:
    """For each column."""
    return np.asarray(np.all((values == 0) | (values == 1) | np.isnan(values), axis=0))


def _is_mean(values: Array, others: Array) -> bool:
    """Only where there are too many cells, and they vary too much, for that to be chance."""
    counts = np.sum(~np.isnan(others), axis=0)
    known = (counts >= 3) & ~np.isnan(values)
    if known.sum() < 5 or _binary(values) or np.ptp(values[known]) < 0.05:
        return False
    means = np.nansum(others, axis=0)[known] / counts[known]
    varied = np.nanmax(np.abs(others[:, known][:50] - means), initial=0) > 0.05
    return bool(varied and np.abs(means - values[known]).max() <= _THREE_DECIMALS)


def _summary(path: Path, what: str, name: str, why: str) -> InputError:
    return InputError(f"{path}: the {what} {name!r} {why}. Remove it, as it would count as data.")
