"""What every kind of run on disk has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from jumar._hosts.guest import Guest
from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.errors import AgentBroken, Cancelled, InputError, ItemMismatch, JumarError
from jumar._kernel.ledger.database import Ledger
from jumar._kernel.ledger.state import State, Watch
from jumar._kernel.search.interventions import Approve, Interventions
from jumar._kernel.task import Files
from jumar._project.line_endings import is_notebook
from jumar._runs.folder import RunFolder
from jumar._runs.hints import leave_hint, read_hints
from jumar._runs.sealed_uses import StoredUses
from jumar._runs.settings import Placement, StoredSetup, limits_from
from jumar._secrets.text import Secrets
from jumar._text import duration
from jumar._trials.functions import Functions
from jumar._trials.slots import Slots
from jumar._verdict.result import Result, result_of

R = TypeVar("R")
Kind = Callable[[RunFolder, State], R]


@dataclass(frozen=True)
class Callbacks:
    """From whoever started this invocation."""

    watch: Watch
    hint: str | None = None
    approve: Approve | None = None
    began: Callable[[RunFolder], None] = lambda folder: None
    parent: Budget | None = None
    """Cancelling it stops the run, from any thread."""
    share: Slots | None = None
    """For one of a grid's runs: its part of the machine. The grid has then prepared the task. It
    also judges all its runs alike, so none is held to a stricter level for coming later."""
    functions: Functions | None = None
    guest: Guest | None = None
    exposed: bool = False
    """Whether the caller is an agent that can read all of the user's files."""


@dataclass(frozen=True)
class Run(ABC):
    folder: RunFolder
    state: State

    @abstractmethod
    def parts(
        self, limits: Limits, placement: Placement, callbacks: Callbacks
    ) -> AbstractContextManager[loop.Parts]:
        """What this kind of run gives the loop. On leaving, all of its processes have ended."""

    @abstractmethod
    def reproduction(self) -> dict[str, str]:
        """What it takes to start this run again."""

    @abstractmethod
    def take_command(self) -> str | None:
        """The command that takes up a good result, if any."""

    def resume(self, limits: Limits, placement: Placement, callbacks: Callbacks) -> None:
        """Do whatever is left. Whatever stops it, the message says how to carry on."""
        state, again = self.state, f"jumar resume {self.folder.name}"
        try:
            with self.parts(limits, placement, self.take_hint(callbacks)) as parts:
                loop.run(state, parts, limits, callbacks.parent)
        except (KeyboardInterrupt, Cancelled) as stop:
            raise type(stop)(f"Finished work is kept. Carry on with: {again}") from None
        except (InputError, ItemMismatch):
            raise
        except (JumarError, OSError) as error:
            kept = f"Finished work is kept: mend the cause, then `{again}`."
            if state.search_trials and not state.submission:
                kept += f" To judge it as it is: `{again} --trials {state.search_trials}`."
            kind = AgentBroken if isinstance(error, AgentBroken) else JumarError
            raise kind(f"{error}\n{kept}") from error

    @property
    def stored_setup(self) -> StoredSetup:
        return StoredSetup.model_validate(self.state.started.setup)

    @property
    def sealed_uses(self) -> StoredUses:
        return StoredUses(self.folder, self.stored_setup.sealed_hashes)

    @property
    def secrets(self) -> Secrets:
        return Secrets()

    def result(self) -> Result:
        return result_of(self.state, self.folder.id, sandboxed=self.stored_setup.settings.sandbox)

    def next_command(self, result: Result) -> str | None:
        name = self.folder.name
        if result.verdict is None:
            return f"jumar resume {name}"
        if result.verdict in ("improved", "better_here"):
            return f"jumar diff {name}" if result.doubted else self.take_command()
        larger = {
            "trials": f"--trials {2 * result.trials}",
            "cost": f"--cost {max(2 * (result.cost or 0), 1):.2f}",
            "time": f"--time {duration(2 * result.seconds)}",
        }
        if result.stopped_by in larger:
            return f"jumar resume {name} {larger[result.stopped_by]}"
        return f"jumar show {name} --candidate {result.candidates[-1].id}"

    def diff(self, candidate: int | None = None, *, as_patch: bool = False) -> str:
        """From the original to a candidate: by default the submission, or the best so far.

        A notebook is shown as a script, unless the diff must serve as a patch.
        """
        state = self.state
        candidate = state.shown if candidate is None else candidate
        if not 0 <= candidate < len(state.proposals) or not state.proposals[candidate].files:
            raise InputError(f"Run {self.folder.id} has no candidate {candidate} with files.")
        old, new = (
            {path: data.decode() for path, data in self.encode(files).items()}
            | {path: text for path, text in files.items() if is_notebook(path) and not as_patch}
            for files in map(state.files, (0, candidate))
        )
        return unified_diff(old, new, state.proposals[candidate].modes)

    def encode(self, files: Files) -> dict[str, bytes]:
        """A candidate's files as they go on disk."""
        return {path: text.encode() for path, text in files.items()}

    def hint(self, text: str) -> None:
        leave_hint(self.folder, text, self.secrets)

    def take_hint(self, callbacks: Callbacks) -> Callbacks:
        if callbacks.hint is not None:
            self.hint(callbacks.hint)
        return replace(callbacks, hint=None)

    def interventions(self, callbacks: Callbacks) -> Interventions:
        if self.stored_setup.settings.approve and not callbacks.approve:
            raise InputError("This run began with approval for each candidate, so pass `approve`.")
        return Interventions(lambda: read_hints(self.folder), callbacks.approve)

    def candidate_details(self, candidate: int) -> dict[str, Any]:
        """How one candidate came about, and how it fared on the public split."""
        state, read = self.state, self.state.ledger.get
        if candidate not in state.history.candidates:
            raise InputError(f"Run {self.folder.id} has no candidate {candidate}.")
        known, at = state.history.candidates[candidate], state.proposals[candidate].origin
        before = (p.origin for p in reversed(state.proposals[max(candidate - 1000, 0) : candidate]))
        since = next((o for o in before if o and at and o[0] == at[0]), (0, 0))
        calls = state.asked[at[0]] if at else []
        asked = [c for c in calls if at and c.origin and since < c.origin < at]
        replies = [(call, state.bills.get(call.call)) for call in asked]
        return {
            **{key: getattr(known, key) for key in ("id", "parent", "status", "reason", "scores")},
            **{key: getattr(known, key) for key in ("idea", "metrics", "feedback", "log")},
            "calls": [
                {"prompt": read(call.prompt), "reply": read(bill.reply), "cost": bill.cost}
                for call, bill in replies
                if bill and bill.reply
            ],
        }


@contextmanager
def os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JumarError(f"{error}.") from error


@contextmanager
def opened(
    folder: RunFolder, kind: Kind[R], watch: Watch = lambda state, record: None
) -> Iterator[R]:
    """`kind` is the run's class, `any_kind` or `state_only`."""
    with closing(Ledger(folder.ledger)) as ledger:
        yield kind(folder, State(ledger, watch))


def state_only(folder: RunFolder, state: State) -> State:
    return state


def resume(
    folder: RunFolder, kind: Kind[Run], placement: Placement, callbacks: Callbacks, **larger: object
) -> None:
    with folder.lock(), opened(folder, kind, callbacks.watch) as run:
        run.resume(limits_from(run.state.limits, **larger), placement, callbacks)
