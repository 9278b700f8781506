"""The diagnostics of a run: what an evaluator's figures rest on."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from jumar._proxy.assess.agreement import agreement, mismatches
from jumar._proxy.assess.matching import (
    FEWEST,
    concordance,
    interval,
    pairwise,
    resample,
    resampled,
)
from jumar._proxy.assess.measured import cautions
from jumar._proxy.assess.references import References
from jumar._proxy.assess.rescoring import DELETIONS, FIGURES, Rescorer
from jumar._proxy.evaluators.results import Answer, EvaluatorResults, concentration
from jumar._text import count, listed

NAMES = {"score": "Score", "pa": "PA"}

_SEED = 0
_LEAST_EFFECTIVE_SHARE = 0.5
_NOTABLE_POINTS = 1
_WITH_REFERENCES = ("score", "pa", "equal_weights", "deletions", "size_curve", "bootstrap")


def audit(results: EvaluatorResults, references: References | None) -> dict[str, Any]:
    """The JSON of `jumar proxy audit`. What needs references is None without them."""
    found = dict.fromkeys(_WITH_REFERENCES) | {
        "evaluator": results.evaluator,
        "frozen": results.frozen,
        "domains": {domain: _domain(results, domain) for domain in results.domains},
        "models": _models(results),
        "cost": {"construction": results.construction_cost, **_costs(results.answers)},
    }
    lacking = "Score, PA, equal weights against them, deletions, the size curve and the bootstrap"
    if references is None:
        notes = [f"{lacking} need references: give --reference and --targets."]
    else:
        notes = mismatches(results.scores(), references)
        if (rescorer := Rescorer(results, references)).matches:
            found |= _against(results, references, rescorer)
        else:
            notes.append(f"{lacking} need a target that counts, with at least {FEWEST} models.")
    return found | {"findings": [*cautions(results), *_findings(found)], "warnings": notes}


def _domain(results: EvaluatorResults, domain: str) -> dict[str, Any]:
    weights = [item.weight for item in results.questions if item.domain == domain and item.weight]
    effective, top = concentration(weights)
    return {"questions": len(weights), "effective_count": effective, "top_weight_share": top}


def _models(results: EvaluatorResults) -> dict[str, dict[str, Any]]:
    level = [
        item.model_copy(update={"weight": float(item.weight > 0)}) for item in results.questions
    ]
    equally = results.model_copy(update={"questions": level}).scores()
    scores, coverage = results.scores(), results.coverage()
    models = {}
    for model in results.models:
        answers = [answer for answer in results.answers if answer.model == model]
        reasons = Counter(a.missing or "unknown" for a in answers if a.score is None)
        reasons += Counter({"not asked": len(results.questions) - len(answers)})
        models[model] = {
            "scores": scores[model],
            "equal_weight_scores": {
                domain: None if score is None else equally[model][domain]
                for domain, score in scores[model].items()
            },
            "coverage": coverage[model],
            "missing": dict(reasons),
            "truncated": sum(answer.truncated for answer in answers),
            "cost": _costs(answers)["execution"],
        }
    return models


def _costs(answers: list[Answer]) -> dict[str, float | None]:
    answering, judging = _total(a.cost for a in answers), _total(a.judge_cost for a in answers)
    return {"execution": _total([answering, judging]), "answering": answering, "judging": judging}


def _total(costs: Iterable[float | None]) -> float | None:
    given = list(costs)
    return None if None in given else math.fsum(filter(None, given))


def _against(
    results: EvaluatorResults, references: References, rescorer: Rescorer
) -> dict[str, Any]:
    whole, matches = agreement(results.scores(), references), rescorer.matches
    counts = resample(matches, _SEED)
    bootstrap = {}
    for name, measure, least in (("score", concordance, -100.0), ("pa", pairwise, 0.0)):
        low, high = interval(getattr(whole, name), resampled(measure, matches, counts), matches)
        bootstrap[name] = [max(low, least), min(high, 100.0)]
    return {
        "score": whole.score,
        "pa": whole.pa,
        "equal_weights": rescorer.equal_weights(),
        "deletions": rescorer.deletions(np.random.default_rng([_SEED, 1])),
        "size_curve": rescorer.size_curve(np.random.default_rng([_SEED, 2])),
        "bootstrap": bootstrap,
    }


def _findings(found: dict[str, Any]) -> Iterable[str]:
    for name, domain in found["domains"].items():
        if domain["effective_count"] < _LEAST_EFFECTIVE_SHARE * domain["questions"]:
            yield (
                f"The weights of {name} are uneven: its {domain['questions']:,} questions count as "
                f"{domain['effective_count']:.1f}, and the heaviest has "
                f"{domain['top_weight_share']:.1%} of the weight."
            )
    if cut := {name: m["truncated"] for name, m in found["models"].items() if m["truncated"]}:
        each = listed([f"{model} {amount:,}" for model, amount in cut.items()])
        yield f"The allowance truncated {count(sum(cut.values()), 'answer')}: {each}."
    if found["score"] is None:
        return
    for figure, constant in zip(FIGURES, (0, 50), strict=True):
        low, high = found["bootstrap"][figure]
        if low <= constant:
            yield (
                f"{NAMES[figure]} is not shown to beat a constant evaluator's {constant}: its 95% "
                f"interval is {low:.2f} to {high:.2f}."
            )
        if (equally := found["equal_weights"][figure]) >= found[figure] + _NOTABLE_POINTS:
            yield f"Equal weights raise {NAMES[figure]} from {found[figure]:.2f} to {equally:.2f}."
    yield from _unusual_groups(found)


def _unusual_groups(found: dict[str, Any]) -> Iterable[str]:
    """At 5% over all the comparisons, or as near to that as the random deletions can resolve."""
    for deletion in found["deletions"]:
        level = max(0.05 / (len(FIGURES) * len(found["deletions"])), 2 / DELETIONS)
        moves = [
            f"{'raises' if change > 0 else 'lowers'} {NAMES[figure]} by {abs(change):.2f}"
            for figure in FIGURES
            if (compared := deletion[figure])
            and compared["p"] <= level
            and abs(change := compared["without"] - found[figure]) >= _NOTABLE_POINTS
        ]
        if moves:
            yield (
                f"Deleting the group {deletion['group']} from {deletion['domain']} "
                f"{' and '.join(moves)}, unlike deleting as many questions at random."
            )
