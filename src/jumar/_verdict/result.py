"""What a run reports: the public, typed view of its ledger."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from jumar._kernel.edits.classify import Change, change_between
from jumar._kernel.errors import StoppedBy
from jumar._kernel.ledger.records import Benchmark, Claim, Scope, Tracked, Transfer, Verdict
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import original_price
from jumar._kernel.preflight import as_measured
from jumar._kernel.task import Direction
from jumar._text import listed
from jumar._verdict import as_html
from jumar._verdict.as_json import Json
from jumar._verdict.attribution.explanation import Explanation, explanation_of
from jumar._verdict.costs import preflight_notes
from jumar._verdict.evidence_card import EvidenceCard, card_of
from jumar._verdict.labels import LEARNING_SIDE
from jumar._verdict.pinned_seeds import seed_warning
from jumar._verdict.statistics.pairs import Side
from jumar._verdict.yardstick import unguarded

_EXTENDED = "The run was extended after this verdict, and has no later one yet."


@dataclass(frozen=True, kw_only=True)
class CandidateResult:
    id: int
    parent: int | None
    status: str
    """`ok`, or a word that names the failure."""
    reason: str | None
    scores: tuple[float, ...]
    """Its public scores; empty if it failed."""
    idea: str
    change: Change | None
    """Against its parent, by the syntax check; None for the original and unusable proposals."""


@dataclass(frozen=True, kw_only=True)
class Label:
    """What kind of change the submission is, against the original."""

    by: Literal["model", "syntax"]
    """Which of the two decided `mechanism`."""
    mechanism: bool
    change: Change
    labels: tuple[str, ...] | None
    """The model's, if it gave any."""


@dataclass(frozen=True, kw_only=True)
class ControlResult:
    """The run's submission against that of a control agent with the same budget, in pairs."""

    agent: str
    verdict: Verdict
    """`improved` means that the run beat its control."""
    message: str
    result: float | None
    """The mean score of the control's pick."""
    difference: float | None
    """Positive when the run's submission is the better one."""
    interval: tuple[float, float] | None
    pairs: int
    trials: int
    cost: float | None
    """What the control spent: on top of a run's own cost, but within that of `evolve`."""


@dataclass(frozen=True, kw_only=True)
class Result(Json):
    """A run as it stands. What the verdict gives is None until the run has one."""

    run: str
    """The run's id."""
    metric: str
    direction: Direction
    sealed: bool
    """Whether the verdict is on a sealed split."""
    verdict: Verdict | None = None
    """`improved`, `better_here`, `not_shown` or `worse`."""
    message: str | None = None
    """The verdict in plain words."""
    caveats: tuple[str, ...] = ()
    """What limits the verdict."""
    audit: tuple[str, ...] = ()
    """Signs that the submission gained by other means than being better."""
    doubted: bool = False
    """Whether the audit casts doubt on the number itself."""
    claim: Claim | None = None
    """What an `improved` verdict has shown. `gain` and `interval` describe that."""
    holds_for: Scope | None = None
    """`new_data` if the luck of the sealed data was counted."""
    metrics: dict[str, Tracked] = field(default_factory=dict)
    """Each tracked or required number, for both sides."""
    passed: bool | None = None
    """For `judge --fail-if-worse`, whether the change passed."""
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)
    """For `judge --fail-if-worse` with no metric, each benchmark by name."""
    transfers: dict[str, Transfer] = field(default_factory=dict)
    """The verdict in each other setting."""
    explanation: Explanation | None = None
    """What `explain` found."""
    verdict_number: int | None = None
    """From 1. A run that is extended may get a later verdict."""
    submitted: int | None = None
    """The id of the submitted candidate."""
    original: float | None = None
    """The original's mean score in the verdict's trials."""
    result: float | None = None
    """The submission's."""
    gain: float | None = None
    """Positive when better, in either direction."""
    interval: tuple[float, float] | None = None
    """Of the gain."""
    confidence: float | None = None
    """The interval's two-sided level, such as 0.97."""
    pairs: int | None = None
    """How many the verdict took."""
    stopped_early: bool | None = None
    trials: int
    """The search's finished trials."""
    cost: float | None
    """US dollars; None if a price is unknown, or if all spending was unmetered."""
    unmetered: bool
    """Whether trials or a coding agent held a key of their own, whose spending is not in `cost`."""
    cached_share: float | None = None
    """Of all input tokens, those that a provider's cache gave; None if no tokens were counted."""
    seconds: float
    stopped_by: StoppedBy | None
    """What ended the search."""
    seed: int
    sandboxed: bool
    interventions: int
    """Hints given, and candidates approved or declined."""
    evidence: EvidenceCard
    """What kind of claim the run supports."""
    label: Label | None = None
    """What kind of change the submission is."""
    control: ControlResult | None = None
    """The comparison with a control agent."""
    warnings: tuple[str, ...]
    """Remarks that do not limit the verdict."""
    candidates: tuple[CandidateResult, ...]
    """All of them, in order; the first is the original."""

    def _repr_html_(self) -> str:
        return as_html.result(self)


@dataclass(frozen=True, kw_only=True)
class TextResult(Result):
    """The result of `improve`."""

    files: dict[str, str]
    """The submission's texts by name, whatever its verdict."""


@dataclass(frozen=True, kw_only=True)
class Check(Json):
    """What preflight found."""

    metric: str
    direction: Direction
    sealed: bool
    original: float
    """The original's mean public score."""
    line: str
    """Where its first score was read. Empty if the score is a time by Jumar's clock."""
    scores: tuple[float, ...]
    noise: float | None
    """The standard deviation of one score; None if there is only one."""
    trial_seconds: float
    trial_cost: float
    pairs: int
    """The most pairs that the verdict would use."""
    verdict_seconds: float
    trials: int | None
    """About how many trials the budget buys; None if only the model's prices can tell."""
    warnings: tuple[str, ...]
    protected: dict[str, tuple[tuple[int, int], ...]]
    """By file: the first and last line of each part that candidates may not change."""

    def _repr_html_(self) -> str:
        return as_html.check(self)


def result_of(state: State, run: str, *, sandboxed: bool) -> Result:
    verdict: dict[str, Any] = {}
    if state.verdict:
        verdict = asdict(state.verdict)
        if not state.finished:
            verdict["caveats"] = (_EXTENDED, *verdict["caveats"])
        del verdict["against"], verdict["mean_gain"]
        verdict["metrics"] = state.verdict.metrics
        verdict["benchmarks"] = state.verdict.benchmarks
        verdict["transfers"] = state.transfers[state.verdict.candidate]
        verdict["message"] = _with_transfers(state.verdict.message, verdict["transfers"])
        verdict["caveats"] = (*_unjudged(verdict["transfers"]), *verdict["caveats"])
        verdict["explanation"] = explanation_of(state)
        verdict["label"] = _label(state, verdict["candidate"])
        for old, new in (
            ("ruling", "verdict"),
            ("candidate", "submitted"),
            ("number", "verdict_number"),
        ):
            verdict[new] = verdict.pop(old)
    costs = [state.cost, *(one.cost for of in state.transfers.values() for one in of.values())]
    cost = None if None in costs else sum(one or 0.0 for one in costs)
    return Result(
        run=run,
        metric=state.task.final.metric,
        direction=state.task.final.direction,
        sealed=state.task.sealed is not None and not state.task.exposed,
        trials=state.search_trials,
        cost=None if state.unmetered_calls or (state.task.unmetered and not cost) else cost,
        unmetered=state.task.unmetered or state.unmetered_calls,
        cached_share=_cached_share(state),
        seconds=round(state.recorded_seconds, 3),
        stopped_by=state.submission.stopped_by if state.submission else None,
        seed=state.started.seed,
        sandboxed=sandboxed,
        evidence=card_of(state, sandboxed=sandboxed),
        interventions=len(state.hints) + len(state.reviews),
        warnings=tuple(text for text, warning in state.warnings.items() if not warning.caveat),
        candidates=tuple(
            CandidateResult(
                id=c.id,
                parent=c.parent,
                status=c.status,
                reason=c.reason,
                scores=tuple(c.scores),
                idea=c.idea,
                change=state.proposals[c.id].change,
            )
            for c in state.history.candidates.values()
        ),
        **verdict,
    )


def _with_transfers(message: str, transfers: dict[str, Transfer]) -> str:
    """A gain that reverses is said straight after the first sentence."""
    if not (worse := [f"`{name}`" for name, one in transfers.items() if one.verdict == "worse"]):
        return message
    first, _, rest = f"{message} ".partition(". ")
    return f"{first}. But it is worse in the setting {listed(worse)}. {rest}".strip()


def _unjudged(transfers: dict[str, Transfer]) -> list[str]:
    missing = ((name, one.message) for name, one in transfers.items() if not one.verdict)
    return [f"The setting `{name}` could not be judged. {why}" for name, why in missing]


def _cached_share(state: State) -> float | None:
    sent, cached = (
        sum(bill.tokens.get(key, 0) for bill in state.bills.values())
        for key in ("input", "cache_read")
    )
    return min(cached / sent, 1.0) if sent else None


def _label(state: State, candidate: int) -> Label | None:
    if candidate == 0:
        return None
    change = change_between(state.task.original, state.files(candidate))
    if (labels := state.labels.get(candidate)) is None:
        return Label(by="syntax", mechanism=change == "structural", change=change, labels=None)
    mechanism = not LEARNING_SIDE.keys().isdisjoint(labels)
    return Label(by="model", mechanism=mechanism, change=change, labels=labels)


def control_of(state: State, agent: str) -> ControlResult:
    verdict = state.verdicts[-1]
    same = verdict.candidate == verdict.against
    said = f"From the control's pick to the submission: {verdict.message}"
    return ControlResult(
        agent=agent,
        verdict=verdict.ruling,
        message="The control picked the very same files." if same else said,
        result=verdict.original,
        difference=verdict.gain,
        interval=verdict.interval,
        pairs=verdict.pairs,
        trials=state.search_trials,
        cost=state.cost,
    )


def _data_warning(state: State) -> str | None:
    task = as_measured(state)
    good = (t for t in state.trials[0] if (t.split, t.status) == (task.final_split, "ok"))
    if (
        not (first := next(good, None))
        or task.exact
        or task.strata
        or (task.unseen and Side.of(state.outcome(first), task.aggregate).sample)
    ):
        return None
    mend = "have its scorer print `items`, or `predictions` and `truth`"
    if state.history.noise == 0 and len(state.history.candidates[0].scores) > 1:
        return (
            "The score repeats exactly, so the best possible verdict is `better_here`. Set exact = "
            f"true if this number is itself the objective; or, on a [sealed] split, {mend}."
        )
    said = f"A gain can be shown for this sealed data only. For a claim about new data, {mend}."
    return said if task.unseen else None


def check_of(state: State) -> Check:
    assert state.plan
    task, price = state.task, original_price(state, "public")
    scores, noise = state.history.candidates[0].scores, state.history.noise
    warnings = list(state.warnings)
    warnings += filter(None, [seed_warning(state) or _data_warning(state)])
    warnings += preflight_notes(state)
    warnings += filter(None, [unguarded(state)])
    return Check(
        metric=task.public.metric,
        direction=task.public.direction,
        sealed=task.sealed is not None,
        original=statistics.mean(scores),
        line=state.outcome(next(t for t in state.trials[0] if t.status == "ok")).line,
        scores=tuple(scores),
        noise=noise if len(scores) > 1 else None,
        trial_seconds=price.seconds,
        trial_cost=price.cost,
        pairs=state.plan.looks[-1].pairs,
        verdict_seconds=state.plan.verdict_seconds,
        trials=state.plan.search_trials,
        warnings=tuple(warnings),
        protected=task.protected,
    )
