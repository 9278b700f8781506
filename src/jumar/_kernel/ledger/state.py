"""Where a run stands: its records, folded. Resuming a run and showing one both start here."""

import hashlib
import itertools
import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from jumar._kernel.budget import Limits
from jumar._kernel.errors import JumarError
from jumar._kernel.lab.history import Event, History
from jumar._kernel.ledger.database import Ledger, digest
from jumar._kernel.ledger.records import (
    Attempt,
    CallBegan,
    CallEnded,
    Decided,
    Explained,
    Hash,
    Hinted,
    Judged,
    Labelled,
    Measured,
    Noted,
    Origin,
    Planned,
    Proposed,
    Rechecked,
    Record,
    Returned,
    Reviewed,
    SeedsChosen,
    Started,
    StepBegan,
    StepEnded,
    Submitted,
    Tested,
    Transfer,
    Transferred,
    Warned,
)
from jumar._kernel.protocols import Outcome
from jumar._kernel.seeds.calls import Redraw
from jumar._kernel.task import Modes, Version
from jumar._kernel.usage import as_cold

Watch = Callable[["State", Record], None]


class State:
    """Changes only through `record`, and only once the ledger has the record.

    Hold `lock` to read it while steps are running.
    """

    def __init__(self, ledger: Ledger, watch: Watch = lambda state, record: None) -> None:
        self.ledger = ledger
        self.lock = threading.RLock()
        self._watch = watch
        self.redraw: Redraw | None = None
        self.plan: Planned | None = None
        self.proposals: list[Proposed] = []
        self.by_files: dict[object, int] = {}
        self.trials: dict[int | None, list[Measured]] = defaultdict(list)
        """By candidate, in every phase."""
        self.latest: dict[tuple[int | None, str, str, int], Measured] = {}
        """By candidate, phase, split and seed."""
        self.tests: dict[str, Tested] = {}
        self.search_trials = 0
        self.calls: list[CallBegan] = []
        self.asked: dict[int, list[CallBegan]] = defaultdict(list)
        """The agent's calls, by step."""
        self.bills: dict[int, CallEnded] = {}
        self._spent, self._unpriced = Fraction(0), 0  # exact, so that a hold comes off whole
        self.steps = 0
        self.open_steps: dict[int, StepBegan] = {}
        self.journal: dict[int, list[tuple[Origin, Record, Event | None]]] = defaultdict(list)
        """What each open step has done so far."""
        self.steps_without_trial = 0
        """Steps in a row that ended well, but without a trial."""
        self.step_errors: list[str] = []
        self.agent_stopped = False
        self.feed: list[Event] = []
        self.hints: set[str] = set()
        self.reviews: dict[int, Event | None] = {}
        """By candidate: None if it was approved, else the refusal."""
        self.decisions: dict[int, Decided] = {}
        self.returned: Returned | None = None
        self.warnings: dict[str, Warned] = {}
        self.submission: Submitted | None = None
        """The latest search's, if that has ended."""
        self.submissions: list[Submitted] = []
        self.verdicts: list[Judged] = []
        self.labels: dict[int, tuple[str, ...]] = {}
        self.attempts: list[Attempt] = []
        self.explained: list[Explained] = []
        self.transfers: dict[int, dict[str, Transfer]] = defaultdict(dict)
        """By candidate and name."""
        self.rechecks: list[Rechecked] = []
        self.unmetered_calls = False
        self.finished = False
        """Whether the latest search has its verdict."""
        self.judged_limits: Limits | None = None
        """The budget of the search that gave the latest verdict."""
        self.recorded_seconds = 0.0
        for record, self.recorded_seconds in ledger.read():
            self._apply(record)
        if not hasattr(self, "started"):
            raise JumarError("The ledger is empty: the run was killed before it began.")
        self._epoch = time.monotonic() - self.recorded_seconds

    @classmethod
    def begin(
        cls, ledger: Ledger, started: Started, *more: Record, texts: Iterable[str] = ()
    ) -> None:
        """Write the first records of a run, and the texts that they name."""
        for text in itertools.chain(started.task.original.values(), texts):
            ledger.put(text)
        for record in (started, *more):
            ledger.append(record, 0.0)
        ledger.consolidate()  # the file is about to be renamed, without its side files

    @property
    def elapsed(self) -> float:
        """Seconds used, over all invocations."""
        return time.monotonic() - self._epoch

    @property
    def verdict(self) -> Judged | None:
        """The latest. It stands while a longer search has not reached its own."""
        return self.verdicts[-1] if self.verdicts else None

    @property
    def shown(self) -> int:
        """The candidate that the run stands for: the one judged, submitted, or best so far."""
        chosen = self.verdict or self.submission
        return chosen.candidate if chosen else self.history.best.id

    @property
    def submitted(self) -> set[int]:
        return {submission.candidate for submission in self.submissions}

    @property
    def spent(self) -> float:
        """Dollars of known price. A call whose end was never seen costs all that it held."""
        return float(self._spent)

    @property
    def cost(self) -> float | None:
        return None if self._unpriced else self.spent

    def costs(self) -> list[float | None]:
        """Of each call."""
        return [self.bills[c.call].cost if c.call in self.bills else c.held for c in self.calls]

    def _charge(self, cost: float | None, times: int) -> None:
        self._spent += times * Fraction(cost or 0)
        self._unpriced += times * (cost is None)

    def seed(self, *purpose: object) -> int:
        """A 31-bit seed that depends only on the run's seed and `purpose`."""
        key = hashlib.sha256(repr((self.started.seed, *purpose)).encode()).digest()
        return int.from_bytes(key[:4]) >> 1

    def files(self, candidate: int) -> dict[str, str]:
        original, same = self.task.original, self.proposals[0].files
        return {
            path: original[path] if same.get(path) == key else self.ledger.get(key)
            for path, key in self.proposals[candidate].files.items()
        }

    def changes(self, candidate: int) -> dict[str, str | None]:
        """The files that differ from the original's; None for one that is deleted."""
        ours, theirs = self.proposals[candidate].files, self.proposals[0].files
        paths = (path for path in {**theirs, **ours} if ours.get(path) != theirs.get(path))
        return {path: self.ledger.get(ours[path]) if path in ours else None for path in paths}

    def version(self, candidate: int) -> Version:
        return Version(self.files(candidate), self.proposals[candidate].modes)

    def change_hash(self, candidate: int) -> Hash:
        """The same in any run that goes from this original to these files."""
        sides = (self.proposals[0], self.proposals[candidate])
        return digest(json.dumps([[side.files, side.modes] for side in sides], sort_keys=True))

    def outcome(self, trial: Measured | Tested) -> Outcome:
        return Outcome(**json.loads(self.ledger.get(trial.detail)))

    def fetch(self, candidate: int, part: str) -> Any:
        """A bulky part of a candidate, from trials that agents may know of."""
        if part == "changes":
            return self.changes(candidate)
        if part in ("files", "modes"):
            return self.files(candidate) if part == "files" else self.proposals[candidate].modes
        public = [trial for trial in self.trials[candidate] if _visible(trial)]
        if part == "metrics":  # which no later trial changes, so that a replay reads the same
            good = next((trial for trial in public if trial.status in ("ok", "unmet")), None)
            return self.metrics(self.outcome(good)) if good else {}
        wanted = self.history.candidates[candidate].status
        trial = next((trial for trial in public if trial.status == wanted), None)
        outcome = self.outcome(trial) if trial else Outcome()
        if part == "output":
            return {
                name: getattr(outcome, name) for name in ("log", "feedback", "calls", "seconds")
            }
        return getattr(outcome, part)

    @cached_property
    def baseline(self) -> list[Outcome]:
        """The numbers of the original's good public trials in preflight, once that is over."""
        wanted = ("preflight", "public", "ok")
        good = (self.outcome(t) for t in self.trials[0] if (t.phase, t.split, t.status) == wanted)
        return [Outcome(metrics=outcome.metrics, warm=outcome.warm) for outcome in good]

    def metrics(self, outcome: Outcome) -> dict[str, float]:
        """A public trial's other numbers, comparable whether it started warm or cold."""
        if not outcome.warm:
            return outcome.metrics
        warm = [original.metrics for original in self.baseline if original.warm]
        return as_cold(outcome.metrics, self.baseline[0].metrics, warm)

    def warn(self, text: str, *, caveat: bool = False) -> None:
        with self.lock:
            if text not in self.warnings:
                self.record(Warned(text=text, caveat=caveat))

    def record(self, record: Record) -> Event | None:
        """Write a record. Returns what agents hear of it, if anything."""
        with self.lock:
            self.recorded_seconds = self.elapsed
            self.ledger.append(record, self.recorded_seconds)
            event = self._apply(record)
            self._watch(self, record)
            return event

    def _apply(self, record: Record) -> Event | None:
        event = self._fold(record)
        if event:
            event["at"] = len(self.feed)
            self.feed.append(event)
            self.history.apply(event)
        if origin := getattr(record, "origin", None):
            self.journal[origin[0]].append((origin, record, event))
        return event

    def _fold(self, record: Record) -> Event | None:
        match record:
            case Started():
                self.started, self.task, self.limits = record, record.task, record.limits
                self.history = History(record.task.public.sign, self.fetch)
                files = {path: digest(text) for path, text in record.task.original.items()}
                return self._fold(Proposed(candidate=0, parent=None, files=files))
            case SeedsChosen():
                self.redraw = record.redraw
            case Planned():
                self.plan, self.limits = record, record.limits
                self.submission, self.finished = None, False
                self.steps_without_trial, self.agent_stopped = 0, False
            case StepBegan():
                self.steps = max(self.steps, record.step + 1)
                self.open_steps[record.step] = record
            case StepEnded():
                del self.open_steps[record.step]
                done = self.journal.pop(record.step, [])
                measured = any(isinstance(entry, Measured) for _, entry, _ in done)
                self.steps_without_trial = (
                    0 if measured else self.steps_without_trial + (record.error is None)
                )
                self.agent_stopped |= record.stop
                self.step_errors += [record.error] if record.error else []
            case CallBegan():
                self.calls.append(record)
                self._charge(record.held, 1)
                if record.origin:
                    self.asked[record.origin[0]].append(record)
            case CallEnded():
                self.bills[record.call] = record
                self._charge(self.calls[record.call].held, -1)
                self._charge(record.cost, 1)
                self.unmetered_calls |= "unmetered" in record.sent
            case Proposed(rival=True):
                self.proposals.append(record)
            case Proposed():
                self.proposals.append(record)
                if not record.rejected:
                    self.by_files[identity(record.files, record.modes)] = record.candidate
                return {
                    "kind": "candidate",
                    "id": record.candidate,
                    "parent": record.parent,
                    "status": record.rejected or "unmeasured",
                    "reason": record.reason if record.rejected else "It has not been measured.",
                    "idea": record.idea,
                    "tags": record.tags,
                    "audit": [*record.audit],
                    "model": record.model,
                    "cost": record.cost,
                }
            case Measured():
                self.trials[record.candidate].append(record)
                self.latest[record.candidate, record.phase, record.split, record.seed] = record
                self.search_trials += record.phase == "search"
                if _visible(record):
                    return {
                        "kind": "trial",
                        "id": record.candidate,
                        "status": record.status,
                        "reason": record.reason,
                        "score": record.score,
                    }
            case Tested():
                self.tests[record.version] = record
            case Decided():
                self.decisions[record.candidate] = record
                kind = "accepted" if record.accepted else "rejected"
                return {"kind": kind, "id": record.candidate, "reason": record.reason}
            case Returned():
                self.returned = record
            case Noted():
                return {"kind": "note", "key": record.key, "value": record.value}
            case Hinted():
                self.hints.add(record.key)
                return {"kind": "hint", "text": record.text}
            case Reviewed():
                refusal = {"kind": "trial", "id": record.candidate, "status": "declined"}
                refusal["reason"] = "The user did not let it run."
                self.reviews[record.candidate] = None if record.approved else refusal
                return self.reviews[record.candidate]
            case Warned():
                self.warnings[record.text] = record
            case Submitted():
                self.submission = record
                self.submissions.append(record)
            case Attempt():
                self.attempts.append(record)
            case Explained():
                self.explained.append(record)
            case Transferred():
                self.transfers[record.candidate][record.name] = record.found
            case Rechecked():
                self.rechecks.append(record)
            case Labelled():
                self.labels[record.candidate] = record.labels
            case Judged():
                self.verdicts.append(record)
                self.finished, self.judged_limits = True, self.limits
        return None


def identity(files: Mapping[str, Hash], modes: Modes) -> object:
    """Equal for two candidates that are the same on disk."""
    return frozenset(files.items()), frozenset(modes.items())


def _visible(trial: Measured) -> bool:
    """The one rule for which trials an agent may know of."""
    failed_check = trial.phase == "probe" and trial.candidate and trial.status != "ok"
    own = trial.candidate is not None and trial.phase in ("preflight", "search", "explain")
    return trial.split == "public" and bool(own or failed_check)
