"""What the researcher is told of a pilot. All of it is about development models and targets."""

import statistics

import numpy as np

from jumar._proxy.assess.agreement import Agreement
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators.answers import final
from jumar._proxy.evaluators.evaluator import Evaluator
from jumar._proxy.evaluators.flaws import Projection
from jumar._proxy.evaluators.results import EvaluatorResults
from jumar._proxy.evaluators.runner import gaps
from jumar._tables.groups import grouped
from jumar._text import dollars

_ANSWERS, _ANSWER = 40, 110


def summary(
    pilot: EvaluatorResults, found: Agreement, references: References, cost: Projection
) -> str:
    """The weightiest comes first, since an agent may keep only the beginning."""
    scores, models = pilot.scores(), pilot.models
    lines = [
        f"Score {_figure(found.score, 1)}, PA {_figure(found.pa, 1)}. Its assessment is projected "
        f"to cost {dollars(cost.total)}. Rows of marks are for: {', '.join(models)}.",
        *gaps(pilot),
    ]
    for domain in pilot.domains:
        row, luck = _row([scores[model][domain] for model in models]), _luck(pilot, domain)
        lines.append(f"{domain}: {row} (other questions would move each by about {luck:.2f})")
        for target, values in zip(references.targets, references.values.T, strict=True):
            if target.domain == domain and (own := found.targets.get(target.name)):
                known = dict(zip(references.models, values, strict=True))
                row = _row([known.get(model) for model in models])
                lines.append(f"  target {target.name}: {row} (Score {_figure(own.score, 0)})")
    for group in sorted({item.group for item in pilot.questions}):
        ids = {item.id for item in pilot.questions if item.group == group}
        answers = [answer for answer in pilot.answers if answer.question in ids]
        marks = [[a.score for a in answers if a.model == m and a.score is not None] for m in models]
        cut = sum(answer.truncated for answer in answers)
        row = _row([statistics.fmean(own) if own else None for own in marks])
        lines.append(
            f"group {group}, {len(ids)} questions: {row}{f', {cut} truncated' * bool(cut)}"
        )
    return "\n".join(lines)


def _luck(pilot: EvaluatorResults, domain: str) -> float:
    """The standard error of a model's score. A change that moves scores by less may be chance."""
    weights = {item.id: item.weight for item in pilot.questions if item.domain == domain}
    scored = (a for a in pilot.answers if a.question in weights and a.score is not None)
    errors = []
    for own in grouped(scored, lambda answer: answer.model).values():
        marks, shares = np.array([(a.score, weights[a.question]) for a in own]).T
        shares = shares / (shares.sum() or 1)
        errors.append(np.linalg.norm(shares * (marks - shares @ marks)))
    return float(np.mean(errors)) if errors else 0.0


def _marks(pilot: EvaluatorResults) -> dict[str, float]:
    """Each question's mean."""
    scored = grouped((a for a in pilot.answers if a.score is not None), lambda a: a.question)
    return {key: statistics.fmean(a.score or 0.0 for a in own) for key, own in scored.items()}


def failed_answers(pilot: EvaluatorResults, evaluator: Evaluator) -> str:
    """One for each question. Those that most models fail, whose key may be at fault, come last."""
    keys, means = {question.id: question.key for question in evaluator.questions}, _marks(pilot)
    failed = {a.question: a for a in pilot.answers if a.score is not None and a.score < 1}
    lines = [
        f"{key} (mean {means[key]:.2f}), key {keys[key][:30]!r}; {failed[key].model} ended "
        f"{final(failed[key].text)[-_ANSWER:]!r}"
        for key in sorted(failed, key=lambda key: -means[key])
    ]
    return "\n".join(lines[-_ANSWERS:])


def _row(values: list[float | None]) -> str:
    return " ".join(_figure(value, 2) for value in values)


def _figure(value: float | None, digits: int) -> str:
    return "-" if value is None or np.isnan(value) else f"{value:.{digits}f}"
