"""The evidence card: what kind of claim a run supports. It says yes only to what was measured."""

from dataclasses import dataclass
from typing import Literal

from jumar._kernel.ledger.records import Judged
from jumar._kernel.ledger.state import State
from jumar._kernel.preflight import as_measured
from jumar._text import count, duration, number

Owner = Literal["human", "mixed", "system"]


@dataclass(frozen=True)
class CardAnswer:
    answer: Literal["yes", "no", "not reported"]
    reason: str


@dataclass(frozen=True, kw_only=True)
class EvidenceCard:
    target: str
    self_reference: CardAnswer
    stages: dict[str, Owner]
    grounding: str
    measured_gain: CardAnswer
    retention: CardAnswer
    human_comparison: CardAnswer
    held_out_transfer: CardAnswer


def card_of(state: State, *, sandboxed: bool) -> EvidenceCard:
    task = as_measured(state)
    grounding = "held-out benchmark" if task.unseen else "executable test"
    if any(trial.calls for trial in state.trials.get(0, [])):
        grounding += ", whose trials call a model"
    return EvidenceCard(
        target=f"the task's own code: {', '.join(task.original)}",
        self_reference=CardAnswer("no", "The agent did not run the code that it changed."),
        stages={
            "goal": "human",
            "plan": "mixed" if state.hints or state.reviews else "system",
            "execution": "system",
            "feedback": "mixed" if state.reviews else "system",
            "repair": "mixed" if state.hints else "system",
        },
        grounding=grounding,
        measured_gain=_gain(state.verdict),
        retention=_retention(state),
        human_comparison=_against_people(state),
        held_out_transfer=_transfer(state, task.unseen, sandboxed),
    )


def _retention(state: State) -> CardAnswer:
    if not state.rechecks:
        return CardAnswer(
            "not reported", "Nothing measured whether the gain lasts under later changes."
        )
    last = state.rechecks[-1]
    found = _gain(last.verdict)
    return CardAnswer(
        found.answer, f"Rechecked at {last.revision}, in run {last.run}. {found.reason}"
    )


def _gain(verdict: Judged | None) -> CardAnswer:
    if not verdict:
        return CardAnswer("not reported", "The run has no verdict yet.")
    said = f"The verdict is {verdict.ruling}, on {count(verdict.pairs, 'pair')}."
    if verdict.ruling == "better_here":
        return CardAnswer("not reported", f"{said} That cannot tell a gain from luck.")
    if verdict.ruling == "improved" and verdict.audit:
        return CardAnswer("not reported", f"{said} The audit casts doubt on it.")
    return CardAnswer("yes" if verdict.ruling == "improved" else "no", said)


def _against_people(state: State) -> CardAnswer:
    """Against the best of those who had at least the run's time. The intervals may not overlap."""
    judged = [attempt for attempt in state.attempts if attempt.gain is not None]
    if not judged or not state.verdict:
        return CardAnswer("not reported", "No person's attempt at this budget was measured.")
    matched = [attempt for attempt in judged if attempt.seconds >= state.recorded_seconds]
    theirs, ours = max(matched or judged, key=lambda a: a.gain or 0.0), state.verdicts[-1]
    said = (
        f"In {duration(theirs.seconds)}, a person gained {number(theirs.gain or 0.0)} (run "
        f"{theirs.run}); this run took {duration(state.recorded_seconds)}, and gained "
        f"{'nothing measurable' if ours.gain is None else number(ours.gain)}."
    )
    if not matched:
        return CardAnswer("not reported", f"{said} The person had less time.")
    if _gain(state.verdict).answer == "not reported" or not theirs.interval:
        return CardAnswer("not reported", f"{said} One of the two cannot be told from luck.")
    ahead = ours.ruling == "improved" and ours.interval and ours.interval[0] > theirs.interval[1]
    return (
        CardAnswer("yes", said) if ahead else CardAnswer("no", f"{said} That is not clearly more.")
    )


def _transfer(state: State, unseen: bool, sandboxed: bool) -> CardAnswer:
    if (settings := state.transfers[state.shown]) and sandboxed:
        found = {one.verdict for one in settings.values()}
        said = "; ".join(f"{name}: {one.verdict or 'no verdict'}" for name, one in settings.items())
        said = f"In settings that the search never saw, {said}."
        if found & {"worse", "not_shown"}:
            return CardAnswer("no", said)
        shown = found == {"improved"} and _gain(state.verdict).answer != "not reported"
        return CardAnswer("yes" if shown else "not reported", said)
    if not unseen and not settings:
        return CardAnswer("not reported", "No data was held out from the search.")
    if not sandboxed:
        return CardAnswer(
            "not reported", "The sandbox was off, so the sealed split was not protected."
        )
    gain = _gain(state.verdict)
    # Strata are the tasks of `evolve`, whose card goes by a test across them.
    narrow = state.verdict and state.verdict.holds_for == "this_data" and not state.task.strata
    if narrow and gain.answer == "yes":
        reason = "The gain was shown on this sealed data only, as its luck was not counted."
        return CardAnswer("not reported", reason)
    return CardAnswer(
        gain.answer, f"On the sealed split of this same task; no other was tried. {gain.reason}"
    )
