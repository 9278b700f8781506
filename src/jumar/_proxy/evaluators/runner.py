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
from jumar._kernel.protocols import AgentHost, Meter
from jumar._models.client import Route
from jumar._models.gateway.formats import Refused
from jumar._proxy.evaluators.answers import is_labelled
from jumar._proxy.evaluators.asking import Account, AccountMeter, Asker, Reply
from jumar._proxy.evaluators.code_runner import SECONDS, CodeRunner
from jumar._proxy.evaluators.episode import Episode, Respond
from jumar._proxy.evaluators.evaluator import PROGRAM, Evaluator
from jumar._proxy.evaluators.graders import Code, Exact, Grader, Mark, ModelGraded, Numeric
from jumar._proxy.evaluators.program import MAIN, Program, ProgramFailed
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
    code_runner: CodeRunner
    program_host: AgentHost
    at_once: int

    def program(self, evaluator: Evaluator, meter: Meter) -> Program:
        return Program(self.program_host, evaluator.program, meter.check)

    def episode(self, question: Question, respond: Respond, meter: Meter) -> Episode:
        return Episode(question, respond, self.code_runner, meter)

    def mark(self, episode: Episode, program: Program) -> Mark:
        """Put the question, and grade what comes of it."""
        question = episode.question
        if question.function:
            return Mark(program.mark(episode))
        grader = self.graders[question.grader]
        text = episode.answer(grader.request)
        if episode.replies[-1].truncated and isinstance(grader, Exact) and not is_labelled(text):
            text = ""  # where it happened to be cut off is no answer
        return grader.mark(question, text, episode.meter)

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
        runs = [_ModelRun(self, evaluator, *own) for own in zip(models, accounts, strict=True)]
        order = sorted(evaluator.questions, key=lambda question: digest(question.id))

        def answer(job: tuple[Sequence[Question], _ModelRun]) -> list[Answer]:
            questions, run = job
            found = (
                run.adapt(questions, meter)
                if evaluator.adaptive
                else [run.answer(questions[0], meter)]
            )
            for one in found:
                progress(one)
            return found

        parts = evaluator.domains.values() if evaluator.adaptive else ([q] for q in order)
        answers = self.each(answer, [(part, run) for part in parts for run in runs])
        return EvaluatorResults(
            evaluator=evaluator.sha256,
            frozen=False,
            models=[route.names[0] for route in models],
            questions=evaluator.items,
            answers=[one for part in answers for one in part],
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
    with (
        closing(Asker(state)) as asker,
        closing(CodeRunner(hosts, scratch)) as code_runner,
        hosts.host(scratch / "none", {PROGRAM: ""}, SECONDS, MAIN) as host,
    ):
        graders: dict[str, Grader] = {
            "exact": Exact(),
            "numeric": Numeric(),
            "code": Code(code_runner),
            "judge": ModelGraded(asker, grading_model),
        }
        yield EvaluatorRunner(state, asker, graders, code_runner, host, at_once or AT_ONCE)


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
        self, runner: EvaluatorRunner, evaluator: Evaluator, route: Route, account: Account
    ) -> None:
        self._runner, self._evaluator = runner, evaluator
        self._route, self._account = route, account
        self._outages, self._lock = 0, threading.Lock()

    def adapt(self, domain: Sequence[Question], meter: Meter) -> list[Answer]:
        """The program chooses each question, and then estimates the marks of the rest."""
        program, model = self._runner.program(self._evaluator, meter), self._route.names[0]
        left, marks, answers = [*domain], dict[str, float](), list[Answer]()
        try:
            while left and (question := program.next_question(left, marks)):
                left.remove(question)
                answers.append(answer := self.answer(question, meter))
                if answer.score is None:
                    return [*answers, *self._missing(left, answer.missing)]
                marks[question.id] = answer.score
            estimates = program.estimate(left, marks).items()
            rest = [Answer(model=model, question=k, score=v, estimated=True) for k, v in estimates]
        except ProgramFailed as error:
            rest = self._missing(left, f"{error}.")
        return [*answers, *rest]

    def _missing(self, questions: Sequence[Question], why: str | None) -> list[Answer]:
        model = self._route.names[0]
        return [Answer(model=model, question=q.id, score=None, missing=why) for q in questions]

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
        except ProgramFailed as error:
            answer.missing = f"{error}."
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
        runner, system = self._runner, self._evaluator.system

        def respond(turns: Sequence[str]) -> Reply:
            assert question.allowance
            reply = runner.asker.ask(self._route, system, turns, question.allowance, meter)
            answer.text, answer.truncated = reply.text, answer.truncated or reply.truncated
            answer.tokens = answer.tokens[0] + reply.tokens[0], answer.tokens[1] + reply.tokens[1]
            known = answer.cost is not None and reply.cost is not None
            answer.cost = (answer.cost or 0.0) + (reply.cost or 0.0) if known else None
            return reply

        with runner.episode(question, respond, meter) as episode:
            mark = runner.mark(episode, runner.program(self._evaluator, meter))
        answer.score, answer.judge_cost, self._outages = mark.score, mark.cost, 0
