"""The `Measure` of an evaluator: a pilot is its public split, and the assessment its sealed one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jumar._kernel.conversation import Effort, Prompt
from jumar._kernel.errors import BudgetExhausted, InputError, JumarError
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Meter, Model, Outcome, TrialRequest
from jumar._models.client import Route
from jumar._proxy.assess.agreement import agreement
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators import flaws
from jumar._proxy.evaluators.asking import Account, AccountMeter
from jumar._proxy.evaluators.evaluator import Evaluator
from jumar._proxy.evaluators.questions import Question
from jumar._proxy.evaluators.results import EvaluatorResults, Scores
from jumar._proxy.evaluators.runner import BUDGET, OUTAGE, EvaluatorRunner, gaps
from jumar._proxy.research import feedback
from jumar._proxy.research.setup import FEWEST_ASSESSED, FEWEST_PILOTED, ResearchSetup

RESEARCHER, PILOTS, BASELINE, ASSESSMENT = "researcher", "pilots", "baseline", "assessment"


class Piloting:
    slots = 1

    def __init__(
        self, setup: ResearchSetup, pool: Sequence[Question], runner: EvaluatorRunner
    ) -> None:
        self._setup, self._pool, self._runner = setup, pool, runner
        self._state, self._graders = runner.state, flaws.GraderTests(runner)

    def verify(self, meter: Meter) -> list[str]:
        if self._setup.settings.sandbox:
            return []
        return ["The sandbox was off (--no-sandbox): the researcher could read sealed references."]

    def explain(self, failure: Outcome) -> str:
        return "The original is a random sample of the pool."

    def measure(self, request: TrialRequest, meter: Meter) -> Outcome:
        try:
            evaluator = Evaluator.parse(request.files, self._pool)
        except InputError as error:
            return Outcome(status="invalid", reason=str(error))
        original = request.files == self._state.task.original
        if request.split == "sealed":
            return self._assess(evaluator, meter, BASELINE if original else ASSESSMENT)
        try:
            outcome = self._pilot(evaluator, meter, despite_its_graders=original)
        except BudgetExhausted as spent:
            if original and spent.limit == "cost":
                raise InputError("--pilot-cost does not pay for the first pilot.") from None
            raise
        if original and outcome.score is not None:  # it is the baseline, whatever its flaws
            said = f"As it is, it cannot be frozen. {outcome.reason}\n" * bool(outcome.reason)
            return replace(outcome, status="ok", feedback=said + outcome.feedback)
        return outcome

    def _pilot(self, evaluator: Evaluator, meter: Meter, *, despite_its_graders: bool) -> Outcome:
        """A draft that is too small is piloted all the same, so that its answers can be read."""
        setup, references = self._setup, self._setup.development
        if not setup.judge and any(q.grader == "judge" for q in evaluator.questions):
            return Outcome(status="invalid", reason="It has a `judge` question, but no --judge.")
        account = Account(self._state, PILOTS, setup.caps.pilots)
        found = list(self._graders.flaws(evaluator, AccountMeter(meter, account)))
        if found and not despite_its_graders:
            return Outcome(status="invalid", reason=" ".join(found))
        pilot = self._run(evaluator, references, meter, account, None)
        if any(answer.missing == BUDGET for answer in pilot.answers):
            raise BudgetExhausted("cost")
        cost = flaws.Projection.of(pilot, self._routes(setup.sealed))
        agreed = agreement(scores := pilot.scores(), references, FEWEST_PILOTED)
        found += [
            *flaws.of_shape(evaluator, setup.fewest, (target.domain for target in setup.targets)),
            *flaws.of_pilot(pilot),
            *flaws.of_coverage(pilot),
            *cost.flaws(setup.caps.evaluator, setup.caps.model),
            *["No target could be compared with it."] * (agreed.score is None),
        ]
        known = {m: {d: s for d, s in row.items() if s is not None} for m, row in scores.items()}
        return Outcome(
            status="invalid" if found else "ok",
            reason=" ".join(found) or None,
            score=agreed.score,
            extra={"scores": known},
            feedback=feedback.summary(pilot, agreed, references, cost),
            log=feedback.failed_answers(pilot, evaluator),
        )

    def _assess(self, evaluator: Evaluator, meter: Meter, name: str) -> Outcome:
        setup, references = self._setup, self._setup.sealed
        account = Account(self._state, name, setup.caps.evaluator)
        results = self._run(evaluator, references, meter, account, setup.caps.model)
        score = agreement(results.scores(), references, FEWEST_ASSESSED).score
        if name == BASELINE and (score is None or BUDGET in (a.missing for a in results.answers)):
            said = " ".join(gaps(results)[:1]) or "The pool lacks the sealed targets' domains."
            mend = "See that --assessment-cost and --model-cost are enough."
            return Outcome(status="unmet", reason=f"{said} {mend}")
        status = "no_metric" if score is None else "ok"
        return Outcome(
            status=status, score=score, extra={"results": results.model_dump(mode="json")}
        )

    def _run(
        self,
        evaluator: Evaluator,
        of: References,
        meter: Meter,
        account: Account,
        cap: float | None,
    ) -> EvaluatorResults:
        results = self._runner.run(evaluator, self._routes(of), meter, account, cap)
        for answer in results.answers:
            if (answer.missing or "").startswith(OUTAGE):  # resuming asks only what is missing
                raise JumarError(f"{answer.model} gave no answer. {answer.missing}")
        return results

    def _routes(self, references: References) -> list[Route]:
        panel = (member for member in self._setup.panel if member.name in references.models)
        return [member.route() for member in panel]


def pilot_scores(state: State, candidate: int) -> Scores:
    trial = next(trial for trial in state.trials[candidate] if trial.split == "public")
    scores: Scores = state.outcome(trial).extra.get("scores", {})
    return scores


@dataclass(frozen=True)
class Researcher:
    """The researcher's `Model`, with a budget of its own."""

    model: Model
    account: Account

    @property
    def effort(self) -> Effort | None:
        return self.model.effort

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        return self.model.ask(prompt, AccountMeter(meter, self.account))
