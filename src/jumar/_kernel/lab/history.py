"""The public history of a run, as agents see it.

It is built from a feed of plain events, in the kernel and in each agent's process alike. Nothing
from the sealed split or the verdict ever enters the feed.
"""

import bisect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jumar._kernel.lab.beliefs import Beliefs

Event = dict[str, Any]


@dataclass(eq=False)
class Candidate:
    """One version of the editable files, and how it fared on the public split."""

    id: int
    """0 is the original."""
    parent: int | None
    status: str
    """`ok`, or a word that names the failure."""
    reason: str | None
    """Why it failed; in `evolve`, also how its race ended."""
    idea: str
    tags: dict[str, Any]
    """Whatever the agent attached when it proposed this."""
    scores: list[float]
    """Empty if it failed."""
    audit: list[str]
    """Signs that it gains by other means than being better. Such a one is passed over."""
    model: int | None
    """Which of `lab.task.models` wrote it."""
    cost: float
    """The dollars that this took."""
    _history: "History" = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def gain(self) -> float | None:
        """The believed gain over the original, allowing for luck; higher is always better."""
        beliefs = self._history.beliefs
        return beliefs[self.id].mean - beliefs[0].mean if self.scores else None

    @property
    def doubt(self) -> float | None:
        """The standard deviation of the belief about this candidate's true score."""
        return self._history.beliefs[self.id].sd if self.scores else None

    @property
    def files(self) -> dict[str, str]:
        """The editable files' text by path; empty if the proposal was unusable."""
        if self.status == "unusable":
            return {}
        files = {**self._history.original, **self.changes}
        return {path: text for path, text in sorted(files.items()) if text is not None}

    @property
    def changes(self) -> dict[str, str | None]:
        """Only the files that differ from the original's; None for one that is deleted."""
        return dict(self._history.fetch(self.id, "changes")) if self.id else {}

    @property
    def log(self) -> str:
        """The head and tail of what its trial printed: the failed one, else the first."""
        return str(self._history.fetch(self.id, "output")["log"])

    @property
    def seconds(self) -> float:
        """How long `run` took in that trial."""
        return float(self._history.fetch(self.id, "output")["seconds"])

    @property
    def metrics(self) -> dict[str, float]:
        """The tracked numbers, such as `trial.seconds`, of its first trial that ran to the end."""
        return dict(self._history.fetch(self.id, "metrics"))

    @property
    def feedback(self) -> str:
        """The evaluator's `feedback` from that trial."""
        return str(self._history.fetch(self.id, "output")["feedback"])

    @property
    def calls(self) -> str:
        """That trial's calls to models: those behind its worst items, or else a sample."""
        return str(self._history.fetch(self.id, "output")["calls"])

    @property
    def items(self) -> dict[str, float]:
        """The evaluator's per-example scores from that trial, by id."""
        return dict(self._history.fetch(self.id, "items") or {})


class History:
    def __init__(self, sign: int, fetch: Callable[[int, str], Any]) -> None:
        self.fetch = fetch
        self.candidates: dict[int, Candidate] = {}
        self.in_order: list[Candidate] = []
        self.beliefs = Beliefs()
        self.notes: dict[str, Any] = {}
        self.hints: list[str] = []
        self.incumbent: int | None = None
        """The last to be accepted, in a search that has a rule for that."""
        self._sign = sign
        self._applied: set[int] = set()
        self._best: int | None = None

    @cached_property
    def original(self) -> dict[str, str]:
        return dict(self.fetch(0, "files"))

    def apply(self, event: Event) -> None:
        """Take in one event. A step hears of its own work twice: at once, and from the feed."""
        if event["at"] in self._applied:
            return
        self._applied.add(event["at"])
        if event["kind"] == "note":
            self.notes[event["key"]] = event["value"]
        elif event["kind"] == "hint":
            self.hints.append(event["text"])
        elif event["kind"] in ("accepted", "rejected"):
            self.candidates[event["id"]].reason = event["reason"]
            self.incumbent = event["id"] if event["kind"] == "accepted" else self.incumbent
        elif event["kind"] == "candidate":
            self.candidates[event["id"]] = Candidate(
                **{key: event[key] for key in event.keys() - {"kind", "at"}},
                scores=[],
                _history=self,
            )
            bisect.insort(self.in_order, self.candidates[event["id"]], key=lambda c: c.id)
            self.beliefs.add(event["id"], event["parent"])
        else:
            self._trial(candidate := self.candidates[event["id"]], event)
            self.beliefs.update(candidate.id, [self._sign * score for score in candidate.scores])
            self._best = None

    def _trial(self, candidate: Candidate, event: Event) -> None:
        """One failure disqualifies a candidate, but for the original and an incumbent."""
        if candidate.status not in ("ok", "unmeasured"):
            return
        if event["status"] == "ok":
            if not candidate.ok:
                candidate.status, candidate.reason = "ok", None
            candidate.scores.append(event["score"])
        elif candidate.id not in (0, self.incumbent):
            candidate.status, candidate.reason = event["status"], event["reason"]
            candidate.scores = []

    @property
    def noise(self) -> float:
        return self.beliefs.noise

    @property
    def best(self) -> Candidate:
        """The incumbent, if there is one. Else the highest believed gain; in a tie the earliest."""
        if self._best is None:
            self._best = self.beliefs.leader() or 0
        return self.candidates[self._best if self.incumbent is None else self.incumbent]
