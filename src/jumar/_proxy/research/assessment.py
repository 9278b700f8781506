"""The verdict on an evaluator: against the random sample, by a paired bootstrap over models."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.ledger.records import Judged, Look, Measured, Verdict
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import Reserve
from jumar._kernel.trials import Trials
from jumar._proxy.assess.agreement import paired_bootstrap
from jumar._proxy.evaluators import flaws
from jumar._proxy.evaluators.results import EvaluatorResults
from jumar._proxy.evaluators.runner import gaps
from jumar._proxy.research.setup import ResearchSetup
from jumar._text import count, number
from jumar._verdict.caveats import reuse, run_caveats


@dataclass(frozen=True)
class Assessment:
    """The `Judge` of an evaluator. It has caps of its own, and takes nothing from the run's."""

    setup: ResearchSetup

    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        return Reserve((Look(0, 0.025),))

    def judge(self, trials: Trials, budget: Budget) -> None:
        _assess(self.setup, trials)


def _assess(setup: ResearchSetup, trials: Trials) -> None:
    state, references = trials.state, setup.sealed
    assert state.submission
    chosen, seed = state.submission.candidate, state.submission.seeds[0]
    if chosen:
        trials.run(Budget(Limits()), chosen, "verdict", "sealed", seed)
    (theirs, baseline), (ours, results) = assessed(state, 0), assessed(state, chosen)
    models = count(len(references.models), "sealed model")
    ruling: Verdict = "not_shown"

    def cells(of: EvaluatorResults) -> set[tuple[str, str]]:
        wanted = itertools.product(of.scores().items(), references.domains)
        return {(model, d) for (model, scores), d in wanted if scores.get(d) is not None}

    gain, interval = None, None
    if not chosen:
        gain, message = 0.0, "Nothing that could be frozen beat the random sample in the pilots."
    elif ours.score is None or theirs.score is None or cells(results) != cells(baseline):
        message = "A model completed too little of a domain, so the two Scores do not compare."
    else:
        gain = ours.score - theirs.score
        interval = paired_bootstrap(results.scores(), baseline.scores(), references, seed)
        message = (
            f"Score went from the random sample's {number(theirs.score, ours.score)} to "
            f"{number(ours.score, theirs.score)}, a gain of {number(gain)}"
        )
        if interval:
            ruling = "improved" if interval[0] > 0 else "worse" if interval[1] < 0 else ruling
            message += " (95% interval {} to {}".format(*map(number, interval)) + f"; {models})."
        else:
            ruling = "better_here" if gain > 0 else "worse" if gain < 0 else ruling
            message += f", but {models} give no interval."
    state.record(
        Judged(
            number=1,
            candidate=chosen,
            ruling=ruling,
            message=message,
            original=theirs.score,
            result=ours.score,
            gain=gain,
            interval=interval,
            confidence=0.95 if interval else None,
            pairs=len(references.models) if chosen else 0,
            caveats=tuple(_caveats(state, setup, results)),
        )
    )


def assessed(state: State, candidate: int) -> tuple[Measured, EvaluatorResults]:
    """The random sample's is preflight's, so that it too is assessed only once."""
    trial = next(trial for trial in state.trials[candidate] if trial.split == "sealed")
    return trial, EvaluatorResults.model_validate(state.outcome(trial).extra["results"])


def unfit(state: State, candidate: int) -> str | None:
    """Why it cannot be frozen. Only the random sample can be submitted with such a reason."""
    return next(trial.reason for trial in state.trials[candidate] if trial.split == "public")


def _caveats(state: State, setup: ResearchSetup, results: EvaluatorResults) -> Iterator[str]:
    assert state.submission
    yield from reuse(state)
    yield from gaps(results)
    for flaw in flaws.of_pilot(results):
        yield flaw.replace("The pilot", "The assessment").partition(", and at most")[0] + "."
    if reason := unfit(state, state.submission.candidate):
        yield f"The random sample is not frozen. {reason}"
    if not any(target.sealed for target in setup.targets):
        yield "No target was sealed, so the researcher knew the targets, though not these models."
    if state.submission.candidate:
        yield (
            "The interval covers the choice of models, but not of targets, nor the luck of the "
            "one random sample."
        )
    yield from run_caveats(state)
