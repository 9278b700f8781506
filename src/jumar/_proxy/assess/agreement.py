"""How well measured scores match the references, as EvalResearchBench defines it."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from jumar._proxy.assess.ceiling import pa_ceiling, rmse, rmse_floor
from jumar._proxy.assess.matching import (
    FEWEST,
    concordance,
    interval,
    match,
    pairwise,
    resample,
    resampled,
)
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators.results import Scores
from jumar._tables.groups import grouped
from jumar._text import listed


@dataclass(frozen=True)
class TargetAgreement:
    score: float
    pa: float
    models: int


@dataclass(frozen=True)
class Agreement:
    score: float | None
    """None, like `pa`, if no target counts."""
    pa: float | None
    targets: dict[str, TargetAgreement]
    left_out: dict[str, str]
    """Why each of the other targets does not count."""


def agreement(measured: Scores, references: References, fewest: int = FEWEST) -> Agreement:
    matches, left_out = match(measured, references, fewest)
    targets = {}
    for found in matches:
        once = found.measured, found.reference, np.ones(len(found.rows))
        targets[found.target.name] = TargetAgreement(
            float(concordance(*once)), float(pairwise(*once)), len(found.rows)
        )
    if not targets:
        return Agreement(None, None, {}, left_out)
    each = targets.values()
    return Agreement(fmean(t.score for t in each), fmean(t.pa for t in each), targets, left_out)


def assess(measured: Scores, references: References) -> dict[str, Any]:
    """The JSON of `jumar proxy assess`. Its figures are None if no target counts."""
    whole = _figures(measured, references)
    for found in match(measured, references)[0]:
        points = zip(found.rows, found.measured.tolist(), found.reference.tolist(), strict=True)
        whole["targets"][found.target.name] |= {
            "domain": found.target.domain,
            "sealed": found.target.sealed,
            "points": [
                {"model": references.models[row], "measured": ours, "reference": theirs}
                for row, ours, theirs in points
            ],
        }
    splits = {name: _figures(measured, part) for name, part in _splits(references).items()}
    warnings = mismatches(measured, references)
    if any(map(is_inexact, (whole, *splits.values()))):
        warnings.append(
            "There are too many models for an exact PA ceiling. Where its two bounds differ, "
            "pa_ceiling is the upper one."
        )
    sealed = [model for model in references.models if model in references.sealed_models]
    return whole | {"splits": splits, "sealed_models": sealed, "warnings": warnings}


def paired_bootstrap(
    ours: Scores, theirs: Scores, references: References, seed: int
) -> tuple[float, float] | None:
    """A 95% interval for our Score less theirs, on the cells that both have; None if too few."""
    first, _ = match(_shared(ours, theirs), references)
    second, _ = match(_shared(theirs, ours), references)
    if not first:
        return None
    counts = resample(first, seed)
    counts = np.vstack([np.ones(counts.shape[1]), counts])
    gaps = resampled(concordance, first, counts) - resampled(concordance, second, counts)
    return interval(float(gaps[0]), gaps[1:], first)


def mismatches(measured: Scores, references: References) -> list[str]:
    """What the figures leave out."""
    notes = list(references.notes)
    if names := [model for model in measured if model not in references.models]:
        notes.append(f"Models that have no references, so are left out: {listed(names)}.")
    if names := [model for model in references.models if model not in measured]:
        notes.append(f"Models that were not measured, so are left out: {listed(names)}.")
    blanks = [
        f"{model} in {domain}"
        for model, scores in measured.items()
        for domain, score in scores.items()
        if score is None and model in references.models and domain in references.domains
    ]
    if blanks:
        notes.append(f"Measured scores that are missing, so are left out: {listed(blanks)}.")
    left_out = match(measured, references)[1]
    by_reason = grouped(left_out, left_out.get)
    return notes + [f"Targets left out ({why}): {listed(n)}." for why, n in by_reason.items()]


def _figures(measured: Scores, references: References) -> dict[str, Any]:
    matches, left_out = match(measured, references)
    found = agreement(measured, references)
    domains = grouped(matches, lambda one: one.target.domain)
    ceilings = {domain: pa_ceiling(part) for domain, part in domains.items()}
    # A domain's ceiling counts once for each of its targets.
    bounds = [ceilings[one.target.domain] for one in matches]
    low, high = map(fmean, zip(*bounds, strict=True)) if bounds else (None, None)
    return {
        "score": found.score,
        "pa": found.pa,
        "pa_ceiling": high,
        "pa_ceiling_bounds": [low, high] if bounds else None,
        "domain_pa_ceiling": {domain: upper for domain, (_, upper) in ceilings.items()},
        "rmse": {domain: rmse(part) for domain, part in domains.items()},
        "rmse_floor": {domain: rmse_floor(part) for domain, part in domains.items()},
        "targets": {name: dict(vars(target)) for name, target in found.targets.items()},
        "left_out": left_out,
    }


def is_inexact(figures: dict[str, Any]) -> bool:
    return len(set(figures["pa_ceiling_bounds"] or ())) > 1


def _splits(references: References) -> dict[str, References]:
    parts = {}
    if sealed_targets := any(target.sealed for target in references.targets):
        parts["dev_targets"] = references.only(targets="dev")
        parts["sealed_targets"] = references.only(targets="sealed")
    if references.sealed_models:
        parts["dev_models"] = references.only(models="dev")
        parts["sealed_models"] = references.only(models="sealed")
        if sealed_targets:
            parts["sealed_both"] = references.only("sealed", "sealed")
    return parts


def _shared(scores: Scores, other: Scores) -> Scores:
    return {
        model: {d: score for d, score in row.items() if other.get(model, {}).get(d) is not None}
        for model, row in scores.items()
    }
