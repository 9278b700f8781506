"""A person's hand in a search: hints and approvals. The ledger counts each as an intervention."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from jumar._kernel.budget import Budget
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.lab.history import Event
from jumar._kernel.ledger.records import Hinted, Reviewed
from jumar._kernel.ledger.state import State

Approve = Callable[[str, str], bool]
"""Given a new candidate's idea and its diff from code that has run, says whether it may run."""

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Interventions:
    hints: Callable[[], Mapping[str, str]] = dict
    """All hints given so far, by a key that tells them apart."""
    approve: Approve | None = None
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    def take_hints(self, state: State) -> None:
        for key, text in self.hints().items():
            if key not in state.hints:
                state.record(Hinted(key=key, text=text))

    def refusal(self, state: State, budget: Budget, candidate: int) -> Event | None:
        """What the agent is to hear, if the candidate may not run. Nobody is asked twice."""
        if self.approve and candidate not in state.reviews:
            proposal = state.proposals[candidate]
            base = proposal.parent or 0
            while not state.trials.get(base):  # what a declined parent added is new as well
                base = state.proposals[base].parent or 0
            diff = unified_diff(state.files(base), state.files(candidate), proposal.modes)
            with self._one_at_a_time:
                budget.check()
                approved = _patiently(self.approve, proposal.idea, diff, budget)
                state.record(Reviewed(candidate=candidate, approved=approved))
        return state.reviews.get(candidate)


def _patiently(approve: Approve, idea: str, diff: str, budget: Budget) -> bool:
    """Ask in a thread of its own, so that Ctrl-C and the deadline need not wait for an answer."""
    answer: Future[bool] = Future()

    def ask() -> None:
        try:
            answer.set_result(bool(approve(idea, diff)))
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    while not wait([answer], _POLL_SECONDS).done:
        budget.check()
    return answer.result()
