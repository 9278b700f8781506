"""What an evaluator measured, from a table or from a run."""

import math
from collections import Counter
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._proxy.assess.references import (
    References,
    other_columns,
    read_scores,
    refuse_respellings,
)
from jumar._proxy.evaluators.results import COVERAGE, LEAST_COVERAGE, EvaluatorResults, Scores
from jumar._tables.table import read_table
from jumar._text import listed


def read_measured(path: Path, references: References) -> tuple[Scores, list[str]]:
    """The scores, and what their reader should be warned of."""
    if path.is_dir() or path.suffix.lower() == ".json":
        results = read_results(path)
        scores, notes = results.scores(), cautions(results)
        unused = [domain for domain in results.domains if domain not in references.domains]
    else:
        table = read_table(path, ["model"])
        domains = [domain for domain in references.domains if table.has(domain)]
        unused, notes = other_columns(table, [*domains, COVERAGE]), list[str]()
        _refuse_absent(path, references, domains, unused)
        models, values = read_scores(table, domains, notes)
        scores = {
            model: {d: None if math.isnan(v) else v for d, v in zip(domains, row, strict=True)}
            for model, row in zip(models, values.tolist(), strict=True)
        }
    refuse_mismatch(path, scores, references)
    if unused:
        notes.append(f"In {path}, but the domain of no target: {listed(unused)}.")
    return scores, notes


def read_results(path: Path) -> EvaluatorResults:
    """Refuses what no run would have written, as its figures would be wrong."""
    results = EvaluatorResults.read(path)
    ids = [item.id for item in results.questions]
    if not ids or not results.models:
        raise InputError(f"{path} has no questions or no models. Run the evaluator again.")
    answered = Counter((answer.model, answer.question) for answer in results.answers)
    known = set(ids)
    faults = {
        "duplicate models": [m for m, n in Counter(results.models).items() if n > 1],
        "duplicate questions": [q for q, n in Counter(ids).items() if n > 1],
        "duplicate answers": [f"{m} to {q}" for (m, q), n in answered.items() if n > 1],
        "answers of no listed model and question": [
            f"{m} to {q}" for m, q in answered if m not in results.models or q not in known
        ],
        "scores outside [0, 1]": [
            f"{a.model} on {a.question}" for a in results.answers if not 0 <= (a.score or 0) <= 1
        ],
        "weights that are negative or not finite": [
            item.id for item in results.questions if not 0 <= item.weight < math.inf
        ],
    }
    for fault, names in faults.items():
        if names:
            raise InputError(f"{path} has {fault}: {listed(names, 5)}. Run the evaluator again.")
    return results


def cautions(results: EvaluatorResults) -> list[str]:
    notes = []
    if not results.frozen:
        notes.append(
            "The evaluator was not frozen, so it may have been revised after these answers "
            "were seen."
        )
    # Rounded down, so that an incomplete model never reads as 100%.
    shares = {m: math.floor(share * 1000) / 10 for m, share in results.coverage().items()}
    if short := [f"{model} {share:g}%" for model, share in shares.items() if share < 100]:
        notes.append(
            f"Coverage is incomplete: {listed(short)}. Each is scored on the questions that it "
            "completed, so the models were not all asked the same. A domain in which it completed "
            f"under {LEAST_COVERAGE:.0%} has no score."
        )
    return notes


def refuse_mismatch(path: Path, scores: Scores, references: References) -> None:
    refuse_respellings(scores, references.models, str(path), "the references")
    domains = list(next(iter(scores.values())))
    _refuse_absent(path, references, domains, [d for d in domains if d not in references.domains])


def _refuse_absent(path: Path, references: References, has: list[str], others: list[str]) -> None:
    """Leaving a domain out would change what the Score is the mean of."""
    for domain in references.domains:
        if domain not in has:
            targets = [target.name for target in references.targets if target.domain == domain]
            raise InputError(
                f"{path} has no scores for the domain {domain!r}, which these targets need: "
                f"{listed(targets)}. It has {listed([*has, *others]) or 'no domain'}. Add the "
                "domain, spell it alike, or remove those rows from the targets file."
            )
