"""Measuring models with an evaluator: every question to every model, side by side."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from jumar._hosts.access import AgentHostFactory
from jumar._kernel.errors import BudgetExhausted, InfrastructureError, InputError, JumarError
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Meter
from jumar._models.client import Route
from jumar._models.gateway.formats import Refused
from jumar._proxy.evaluators.answers import final, is_labelled
from jumar._proxy.evaluators.asking import Account, AccountMeter, Asker
from jumar._proxy.evaluators.code_runner import CodeRunner
from jumar._proxy.evaluators.evaluator import Evaluator
from jumar._proxy.evaluators.graders import Code, Exact, Grader, ModelGraded, Numeric
from jumar._proxy.evaluators.questions import Question
from jumar._proxy.evaluators.results import Answer, EvaluatorResults
from jumar._text import listed

AT_ONCE = 8
BUDGET, OUTAGE = "The budget ran out.", "The provider is not answering"
_MOST_OUTAGES = 5

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class EvaluatorRunner:
    state: State
    asker: Asker
    graders: Mapping[str, Grader]
    at_once: int

    def run(
        self,
        evaluator: Evaluator,
        models: Sequence[Route],
        meter: Meter,
        account: Account,
        model_cap: float | None,
        progress: Callable[[Answer], None] = lambda answer: None,
    ) -> EvaluatorResults:
        """Questions go in one shuffled order, so what a stopped run has done is a fair sample.

        A model pays for the grading of its own answers.
        """
        accounts = [Account(self.state, route.names[0], model_cap, account) for route in models]
        runs = [
            _ModelRun(self, evaluator.system, *own) for own in zip(models, accounts, strict=True)
        ]
        order = sorted(evaluator.questions, key=lambda question: digest(question.id))

        def answer(job: tuple[Question, _ModelRun]) -> Answer:
            progress(found := job[1].answer(job[0], meter))
            return found

        return EvaluatorResults(
            evaluator=evaluator.sha256,
            frozen=False,
            models=[route.names[0] for route in models],
            questions=evaluator.items,
            answers=self.each(answer, [(question, run) for question in order for run in runs]),
        )

    def each(self, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
        """After a failure no new job starts; calls under way are waited for, as they are paid."""
        with ThreadPoolExecutor(self.at_once) as pool:
            return list(pool.map(work, jobs))


@contextmanager
def evaluator_runner(
    state: State,
    grading_model: Route | None,
    hosts: AgentHostFactory,
    scratch: Path,
    at_once: int | None,
) -> Iterator[EvaluatorRunner]:
    with closing(Asker(state)) as asker, closing(CodeRunner(hosts, scratch)) as code_runner:
        graders: dict[str, Grader] = {
            "exact": Exact(),
            "numeric": Numeric(),
            "code": Code(code_runner),
            "judge": ModelGraded(asker, grading_model),
        }
        yield EvaluatorRunner(state, asker, graders, at_once or AT_ONCE)


def gaps(results: EvaluatorResults) -> list[str]:
    """A sentence for each model that did not complete every question."""
    said, scores = [], results.scores()
    for model, share in results.coverage().items():
        reasons = Counter(a.missing for a in results.answers if a.model == model and a.missing)
        for reason, _ in reasons.most_common(1):
            blank = [domain for domain, score in scores[model].items() if score is None]
            so = f", too few for a score in {listed(blank)}" * bool(blank)
            said.append(f"{model} completed {int(100 * share)}% of the questions{so}. {reason}")
    return said


class _ModelRun:
    """One model's part of an evaluator's run. What stops it stops no other."""

    def __init__(
        self, runner: EvaluatorRunner, system: str, route: Route, account: Account
    ) -> None:
        self._runner, self._system, self._route, self._account = runner, system, route, account
        self._outages, self._lock = 0, threading.Lock()

    def answer(self, question: Question, meter: Meter) -> Answer:
        meter.check()
        answer = Answer(model=self._route.names[0], question=question.id, score=None)
        try:
            self._fill(answer, question, AccountMeter(meter, self._account))
        except BudgetExhausted as spent:
            if spent.limit != "cost":
                raise
            # Going on with whatever still fits would favour the cheap questions.
            answer.missing = self._account.closed = self._account.closed or BUDGET
        except Refused as refused:
            answer.missing = f"Refused: {refused}"
        except InputError:
            raise
        except JumarError as error:
            answer.missing = f"The provider failed: {error}"
            with self._lock:
                self._outages += 1
                if not isinstance(error, InfrastructureError) or self._outages >= _MOST_OUTAGES:
                    answer.missing = self._account.closed = f"{OUTAGE}: {error}"
        return answer

    def _fill(self, answer: Answer, question: Question, meter: Meter) -> None:
        assert question.allowance
        grader, asker = self._runner.graders[question.grader], self._runner.asker
        prompt = question.prompt + grader.request
        reply = asker.ask(self._route, self._system, prompt, question.allowance, meter)
        answer.text, answer.tokens, answer.cost = reply.text, reply.tokens, reply.cost
        answer.truncated = reply.truncated
        text = final(reply.text)
        if reply.truncated and isinstance(grader, Exact) and not is_labelled(text):
            text = ""  # where it happened to be cut off is no answer
        mark = grader.mark(question, text, meter)
        answer.score, answer.judge_cost, self._outages = mark.score, mark.cost, 0
