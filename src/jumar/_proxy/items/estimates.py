"""Applies a stored proxy to new models' scores."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats.columns import listed
from jumar._proxy.items.matrix import Matrix, is_among
from jumar._proxy.items.stored import Proxy


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: tuple[float, float]
    extrapolated: bool
    missing: list[str]
    """The chosen items on which it has no score."""


@dataclass(frozen=True)
class Estimates:
    models: dict[str, Estimate]
    warnings: list[str]


def estimate(proxy: Proxy, matrix: Matrix) -> Estimates:
    scores = _chosen(proxy, matrix)
    found = proxy.predictor.predict(scores)
    guesses, intervals = found.scores.tolist(), found.intervals(proxy.parameters.reach).tolist()
    weakest, strongest = proxy.fitted_range
    models, warnings = {}, [*matrix.notes, *_check_metrics(proxy, matrix)]
    for at, name in enumerate(matrix.models):
        score, missing = guesses[at], list(compress(proxy.items, np.isnan(scores[at])))
        if missing:
            lack = f"{name} has no score on {len(missing)} of the {len(proxy.items)} chosen items"
            if 2 * len(missing) > len(proxy.items):
                raise InputError(
                    f"{lack}: {listed(missing)}. With over half missing, there is no prediction. "
                    "Run them, or check that the ids are those of the proxy's matrix."
                )
            warnings.append(
                f"{lack}: {listed(missing)}. They are missing, not zero, and its interval is "
                "wider. If they are missing because it failed them, score them 0."
            )
        if outside := not weakest - 1e-9 <= score <= strongest + 1e-9:
            warnings.append(
                f"{name} is outside the fitted range: at {score:.3f} it is "
                f"{'stronger' if score > strongest else 'weaker'} than every model that the proxy "
                f"was built on ({weakest:.3f} to {strongest:.3f}), so its score is extrapolated."
            )
        models[name] = Estimate(score, tuple(intervals[at]), outside, missing)
    return Estimates(models, warnings)


def as_metric(found: Estimates) -> dict[str, object]:
    """The line that a task's `score` command prints."""
    if len(found.models) != 1:
        raise InputError(f"--scorer takes one model's scores, and these have {len(found.models)}.")
    (only,) = found.models.values()
    if only.missing:
        raise InputError(
            f"--scorer needs every chosen item, and these are missing: {listed(only.missing)}. "
            "Give a failed item 0; leaving it out would flatter the rest."
        )
    return {"score": only.score, "feedback": " ".join(found.warnings)}


def _check_metrics(proxy: Proxy, matrix: Matrix) -> list[str]:
    """Refuses scores of another metric. Returns a warning where only one side names its own."""
    built_on, named = proxy.built_on, matrix.named_metrics
    given = {item: named[item] for item in proxy.items if item in named}
    for item, name in given.items():
        if item in built_on and not is_among(name, built_on[item]):
            raise InputError(
                f"The proxy was built on the metric {built_on[item][0]!r}, but these results score "
                f"{item!r} by {name!r}. Give results of that metric, or build another proxy."
            )
    if unchecked := sorted({name for item, name in given.items() if item not in built_on}):
        return [f"The proxy does not name its metric. Check that it is {listed(unchecked)}."]
    if proxy.metric and built_on and not given:
        return [f"These results do not name their metric. Check that it is {proxy.metric!r}."]
    return []


def _chosen(proxy: Proxy, matrix: Matrix) -> Array:
    columns = {item: at for at, item in enumerate(matrix.items)}
    scores = np.full((len(matrix.models), len(proxy.items)), np.nan)
    for at, item in enumerate(proxy.items):
        if item in columns:
            scores[:, at] = matrix.scores[:, columns[item]]
    return scores
