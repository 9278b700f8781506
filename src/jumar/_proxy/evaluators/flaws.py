"""Why an evaluator may not be frozen. Each is a way in which the paper's agents went wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jumar._kernel.protocols import Meter
from jumar._models.client import Route
from jumar._models.gateway.formats import Refused
from jumar._models.prices import Tokens
from jumar._proxy.evaluators.asking import Reply
from jumar._proxy.evaluators.evaluator import Evaluator
from jumar._proxy.evaluators.program import Program, ProgramFailed
from jumar._proxy.evaluators.questions import Question
from jumar._proxy.evaluators.results import EvaluatorResults, concentration
from jumar._proxy.evaluators.runner import EvaluatorRunner
from jumar._tables.groups import grouped
from jumar._text import count, dollars, listed

FEWEST_EFFECTIVE, HEAVIEST, THEIR_SHARE = 10, 5, 0.5
MOST_TRUNCATED = MOST_MISSING = 0.05
MOST_MISESTIMATED = 0.2


def of_shape(evaluator: Evaluator, fewest: int, domains: Iterable[str] = ()) -> Iterator[str]:
    if (distinct := len({question.gist for question in evaluator.questions})) < fewest:
        yield f"It has {count(distinct, 'distinct question')}, and needs {fewest}."
    for domain in sorted(set(domains) - evaluator.domains.keys()):
        yield f"It has no question in the domain {domain}."
    for domain, questions in evaluator.domains.items():
        # A question that is asked twice weighs twice.
        alike = grouped(questions, lambda question: question.gist).values()
        weights = np.sort([sum(question.weight for question in copies) for copies in alike])
        effective, share = concentration(weights)[0], weights[-HEAVIEST:].sum() / weights.sum()
        if effective < FEWEST_EFFECTIVE - 1e-9 or share > THEIR_SHARE + 1e-9:
            yield (
                f"A few questions dominate {domain}: its {HEAVIEST} heaviest have {share:.0%} of "
                f"the weight, and it is worth {effective:.1f} equal ones. The bounds are "
                f"{THEIR_SHARE:.0%} and {FEWEST_EFFECTIVE}."
            )


class GraderTests:
    """Each grader is tried on its own key and on an empty answer, once for each question."""

    def __init__(self, runner: EvaluatorRunner) -> None:
        self._runner = runner
        self._known: dict[str, str | None] = {}

    def flaws(self, evaluator: Evaluator, meter: Meter) -> Iterator[str]:
        program = self._runner.program(evaluator, meter)
        keyed = {
            q.model_dump_json(exclude={"weight", "allowance"})
            + program.source * bool(q.function): q
            for q in evaluator.questions
        }
        new = [key for key in keyed if key not in self._known]
        found = self._runner.each(lambda key: self._try(keyed[key], program, meter), new)
        self._known |= dict(zip(new, found, strict=True))
        for fault in dict.fromkeys(filter(None, map(self._known.get, keyed))):
            named = [question.id for key, question in keyed.items() if self._known[key] == fault]
            yield f"The grader {fault}: {listed(named)}."
        for domain, questions in evaluator.domains.items() if evaluator.adaptive else ():
            yield from _of_choices(program, domain, questions)

    def _try(self, question: Question, program: Program, meter: Meter) -> str | None:
        grader = self._runner.graders.get(question.grader)
        key, slack = (grader.as_answer(question.key), grader.slack) if grader else (question.key, 0)

        def mark(*replies: str) -> float:
            def respond(turns: Sequence[str]) -> Reply:
                return Reply(replies[min(len(turns) // 2, len(replies) - 1)], False, (0, 0), 0.0)

            with self._runner.episode(question, respond, meter) as episode:
                return self._runner.mark(episode, program).score

        try:
            if mark("") > slack:
                return "accepts an empty answer"
            if mark(*question.replies, key) < 1 - slack:
                return "rejects its own key"
        except Refused:
            return "gives no mark"
        except ProgramFailed as error:
            return str(error)
        return None


def _of_choices(program: Program, domain: str, questions: list[Question]) -> Iterator[str]:
    """An adaptive evaluator is tried on a model that is always wrong, and one always right."""
    for mark, who in ((0.0, "always wrong"), (1.0, "always right")):
        left, marks = [*questions], dict[str, float]()
        try:
            while left and (question := program.next_question(left, marks)):
                left.remove(question)
                marks[question.id] = mark
            asked, marks = len(marks), marks | program.estimate(left, marks)
        except ProgramFailed as error:
            yield f"In {domain}, {error}."
            return
        score = np.average([marks[q.id] for q in questions], weights=[q.weight for q in questions])
        if asked < min(FEWEST_EFFECTIVE, len(questions)) or abs(score - mark) > MOST_MISESTIMATED:
            yield (
                f"In {domain}, a model that is {who} is asked {count(asked, 'question')}, and gets "
                f"{score:.2f}. It must be asked {FEWEST_EFFECTIVE}, and get within "
                f"{MOST_MISESTIMATED} of {mark:g}."
            )


def of_pilot(pilot: EvaluatorResults) -> Iterator[str]:
    cut = [answer for answer in pilot.answers if answer.truncated]
    given = Counter(
        a.model for a in pilot.answers if a.truncated or not (a.score is None or a.estimated)
    )
    counts = Counter(answer.model for answer in cut)
    for model in sorted(counts, key=lambda model: -counts[model] / given[model])[:1]:
        if (times := counts[model]) > MOST_TRUNCATED * given[model]:
            groups = {item.id: item.group for item in pilot.questions}
            where = Counter(groups[answer.question] for answer in cut).most_common()
            yield (
                f"The pilot was truncated: {times} of {model}'s {given[model]} answers met "
                f"their allowance, and at most {MOST_TRUNCATED:.0%} may. Raise it, or ask for "
                f"less, in: {listed([group for group, _ in where])}."
            )


def of_coverage(pilot: EvaluatorResults) -> Iterator[str]:
    """Or questions that no model can be asked would pass for part of it, and hide a hard domain."""
    items = {item.id: item for item in pilot.questions}
    for domain in pilot.domains:
        whole = sum(item.weight for item in pilot.questions if item.domain == domain)
        lost = [a for a in pilot.answers if a.score is None and items[a.question].domain == domain]
        for model in pilot.models:
            own = [answer for answer in lost if answer.model == model]
            if (share := sum(items[a.question].weight for a in own) / whole) > MOST_MISSING:
                named = listed([answer.question for answer in own])
                yield f"{model} did not complete {share:.0%} of {domain}: {named}. {own[0].missing}"
                break


@dataclass(frozen=True)
class Projection:
    """What an assessment will cost, if each model is as wordy as the pilot's wordiest."""

    total: float
    highest: float

    @classmethod
    def of(cls, pilot: EvaluatorResults, models: Sequence[Route]) -> "Projection":
        used = [
            [(*a.tokens, a.judge_cost or 0.0) for a in pilot.answers if a.model == model]
            for model in pilot.models
        ]
        each = np.array(used).mean(axis=1).max(axis=0)  # a price may rise with one call's size
        tokens = Tokens(input=round(each[0]), output=round(each[1]))
        costs = [
            len(pilot.questions)
            * ((route.price.cost(tokens) if route.price else 0) + float(each[2]))
            for route in models
        ]
        return cls(sum(costs), max(costs))

    def flaws(self, total: float | None, each: float | None) -> Iterator[str]:
        for what, cost, cap in (("in all", self.total, total), ("for a model", self.highest, each)):
            if cap is not None and cost > cap:
                yield f"Its projected cost is {dollars(cost)} {what}; the cap is {dollars(cap)}."
