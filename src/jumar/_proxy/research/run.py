"""A research run on disk: giving the kernel its parts, and what it reports."""

import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from jumar._hosts.access import AgentHostFactory
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.search.search import Search
from jumar._project.config import FOLDER
from jumar._proxy.assess.agreement import agreement
from jumar._proxy.evaluators.asking import Account, spent_by
from jumar._proxy.evaluators.evaluator import Evaluator, read_files
from jumar._proxy.evaluators.questions import Question, read_questions
from jumar._proxy.evaluators.results import FILE_NAME, EvaluatorResults, Scores
from jumar._proxy.evaluators.runner import evaluator_runner
from jumar._proxy.evaluators.saving import save
from jumar._proxy.research import piloting
from jumar._proxy.research.assessment import Assessment, assessed, unfit
from jumar._proxy.research.setup import ResearchSetup
from jumar._runs.parts import model_of, runner_factory
from jumar._runs.run import Callbacks, Run
from jumar._runs.settings import Placement, command_line
from jumar._verdict.evidence_card import CardAnswer
from jumar._verdict.result import Result

_ACCOUNTS = (piloting.RESEARCHER, piloting.PILOTS, piloting.BASELINE, piloting.ASSESSMENT)


@dataclass(frozen=True, kw_only=True)
class ResearchResult(Result):
    evaluator: str | None
    """The folder that has the submission, and its results on the sealed models."""
    assessment: dict[str, dict[str, Any]]
    """Score and PA of the `submission`, the `random` sample and the `constant` evaluator."""
    costs: dict[str, float]


class ResearchRun(Run):
    @cached_property
    def research(self) -> ResearchSetup:
        return ResearchSetup.model_validate(self.state.started.setup)

    @cached_property
    def pool(self) -> list[Question]:
        return list(read_questions(read_files(self.folder.snapshot), {}).values())

    def take_command(self) -> str:
        folder = os.path.relpath(self.folder.root / self.research.output)
        return f"jumar proxy audit {shlex.quote(folder)}"

    def next_command(self, result: Result) -> str | None:
        return self.take_command() if self.state.finished else super().next_command(result)

    def reproduction(self) -> dict[str, str]:
        setup, caps = self.research, self.research.caps
        flags = {
            **setup.sources,
            **dict(setup.settings),
            "judge": setup.judge and setup.judge.model,
            "researcher_cost": caps.researcher,
            "pilot_cost": caps.pilots,
            "assessment_cost": caps.assessment,
            "model_cost": caps.model,
            "min_questions": setup.fewest,
            **vars(self.state.limits),
            "seed": self.state.started.seed,
        }
        return {"Command": command_line(["proxy", "research"], flags)}

    def result(self) -> ResearchResult:
        result, state = super().result(), self.state
        card = replace(
            result.evidence,
            target="the evaluator: its questions, graders and weights",
            self_reference=CardAnswer("no", "The evaluator did not measure the researcher."),
            grounding="held-out benchmark",
        )
        if (transfer := card.held_out_transfer).answer != "not reported":
            told = f"On models that the researcher never met. {card.measured_gain.reason}"
            card = replace(card, held_out_transfer=CardAnswer(transfer.answer, told))
        return ResearchResult(
            **vars(replace(result, label=None, evidence=card)),
            evaluator=self.research.output if state.finished else None,
            assessment=self._assessment() if state.finished else {},
            costs={name: spent_by(state, name) for name in _ACCOUNTS},
        )

    def resume(self, limits: Limits, placement: Placement, user: Callbacks) -> None:
        super().resume(limits, placement, user)
        self._hand_over()

    @contextmanager
    def parts(self, limits: Limits, placement: Placement, user: Callbacks) -> Iterator[loop.Parts]:
        if placement.ray:
            raise InputError("`proxy research` runs no trials that a cluster could take.")
        state, folder, setup = self.state, self.folder, placement.applied_to(self.research)
        if limits.cost or (state.submission and limits != state.limits):
            raise InputError(
                "An evaluator is assessed once, under the budgets that its research began with. "
                "Start new research instead."
            )
        interventions = self.interventions(user)
        with ExitStack() as stack:
            scratch = stack.enter_context(folder.scratch())
            secrets = [(folder.root / path).resolve() for path in (FOLDER, *setup.sources.values())]
            hosts = AgentHostFactory([], scratch, runner_factory(setup.settings.sandbox), secrets)
            grading_model = setup.judge.route() if setup.judge else None
            running = evaluator_runner(state, grading_model, hosts, scratch, setup.settings.workers)
            runner = stack.enter_context(running)
            model = stack.enter_context(model_of(setup.settings))
            account = Account(state, piloting.RESEARCHER, setup.caps.researcher)
            agent = stack.enter_context(hosts.host(folder.agent))
            researcher = model and piloting.Researcher(model, account)
            yield loop.Parts(
                measure=piloting.Piloting(setup, self.pool, runner),
                proposer=Search(agent, researcher, interventions=interventions),
                judge=Assessment(setup),
                sealed_uses=self.sealed_uses,
            )

    def _hand_over(self) -> None:
        state, folder = self.state, self.folder.root / self.research.output
        chosen = state.verdicts[-1].candidate
        evaluator = Evaluator.parse(state.files(chosen), self.pool)
        results = assessed(state, chosen)[1]
        if (folder / FILE_NAME).exists():  # the user may have worked on it since
            if EvaluatorResults.read(folder).evaluator != evaluator.sha256:
                raise InputError(f"{folder} has another evaluator. Move it, then `jumar resume`.")
            return
        evaluator.write(folder)
        results.frozen = not unfit(state, chosen)
        if state.cost is not None:
            results.construction_cost = sum(spent_by(state, name) for name in _ACCOUNTS[:2])
        if results.frozen:
            evaluator.freeze(folder, results.construction_cost)
        save(results, folder)

    def _assessment(self) -> dict[str, dict[str, Any]]:
        state, references = self.state, self.research.sealed
        domains = {target.domain for target in references.targets}
        measured: dict[str, Scores] = {
            "submission": assessed(state, state.verdicts[-1].candidate)[1].scores(),
            "random": assessed(state, 0)[1].scores(),
            "constant": {model: dict.fromkeys(domains, 0.5) for model in references.models},
        }
        found = {name: agreement(scores, references) for name, scores in measured.items()}
        return {name: {"score": one.score, "pa": one.pa} for name, one in found.items()}
