"""How a search spends its trials: how many steps go at once, and how a candidate is measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.lab.history import Event
from jumar._kernel.ledger.records import Origin
from jumar._kernel.ledger.state import State
from jumar._kernel.search.margins import Margins
from jumar._kernel.task import Files
from jumar._kernel.trials import Trials


@dataclass
class StepUsage:
    """What one step took."""

    model_seconds: float = 0.0
    slot_seconds: float = 0.0
    trials: int = 0
    dollars: float = 0.0


class Step(Protocol):
    """A step in flight, as its scheduler sees it."""

    trials: Trials
    budget: Budget

    def measure(self, candidate: int, origin: Origin) -> Event:
        """Run one public trial, unless the step is being replayed and has it already."""

    def release_trial(self) -> None:
        """Give the budget back the trial that the step has in hand."""


class Scheduler:
    """The default: a step for each slot, one trial for each new candidate, and the agent's pick."""

    def start(self, trials: Trials) -> None:
        """Called before the first step, also of a search that is resumed."""

    def steps_at_once(self, trials: Trials, budget: Budget) -> int:
        return trials.measure.slots

    def step_ended(self, usage: StepUsage) -> None:
        pass

    def duplicate(self, state: State, files: Files) -> str | None:
        """Why these files are nothing new, though no candidate has just these."""
        return None

    def measure_new(self, step: Step, candidate: int, origin: Origin) -> list[Event]:
        """Returns what the agent is to hear."""
        event, state = step.measure(candidate, origin), step.trials.state
        Margins(step.trials, step.budget).check_leader(candidate, origin)
        with state.lock:
            caused = [heard for at, _, heard in state.journal[origin[0]] if at == origin and heard]
        return [event, *(e for e in caused if e["id"] == candidate and e["at"] > event["at"])]

    def choose(self, trials: Trials, ask_agent: Callable[[], int]) -> int:
        while not _passes_cold(trials, chosen := ask_agent()):
            trials.state.warn(
                f"Candidate {chosen} fails in a fresh process, so it is not submitted."
            )
        return chosen


def _passes_cold(trials: Trials, candidate: int) -> bool:
    """A warm start has libraries imported, so it can hide a forgotten import. The verdict's trials
    start cold. A failure here disqualifies the candidate, as any public one does."""
    state = trials.state
    if not candidate or not all(state.outcome(trial).warm for trial in state.trials[candidate]):
        return True
    seed = state.seed("cold", candidate)
    return trials.run(Budget(Limits()), candidate, "probe", "public", seed).status == "ok"
