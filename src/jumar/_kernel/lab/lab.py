"""`lab`: an agent's only handle on the world. This is the agent's side of `LabServer`."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jumar._kernel.conversation import Effort
from jumar._kernel.edits.merging import carried
from jumar._kernel.lab.beliefs import MOST_REPEATS
from jumar._kernel.lab.choosing import choose_model
from jumar._kernel.lab.history import Candidate, Event, History
from jumar._kernel.lab.tools import Conversation
from jumar._kernel.protocols import EntryPoint, Serve
from jumar._kernel.task import Direction
from jumar._kernel.usage import NOTABLE
from jumar._text import number

if TYPE_CHECKING:
    from jumar._kernel.constants.space import SearchSpace

_KEPT_PARTS = 64


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """What an agent is told about the task."""

    goal: str
    metric: str
    direction: Direction
    edit: list[str]
    """Globs of the files that may change, or be created."""
    context: dict[str, str]
    """Read-only files, by path."""
    command: str
    """What a public trial runs; empty if it is no command."""
    sources: dict[str, str]
    """The source and configuration that run with a candidate and cannot be edited, by path."""
    require: list[str]
    """Bounds that other metrics must keep."""
    track: list[str]
    """The other numbers that the task tracks or bounds."""
    protected: dict[str, list[tuple[int, int]]]
    """By file: the first and last line of each part of the original that may not change."""
    sealed: bool
    """Whether held-out data decides the verdict."""
    timeout: float | None
    """The seconds that a public trial may take, if the task sets a limit."""
    edit_format: str
    """For a prompt: how to write an edit that `propose` can apply."""
    effort: Effort | None
    """The reasoning effort that the user chose."""
    models: int
    """How many the run has."""
    machine: str
    """For a prompt: the hardware and libraries that a trial has."""
    test: str
    """The command that every candidate must pass; empty if there is none."""
    trial_cost: float
    """The dollars that one trial of the original spends."""
    earlier: list[str]
    """For a prompt: what earlier runs on this task tried, and how it fared on the public split."""
    earlier_best: dict[str, str | None]
    """For `propose`, on the original: the best of those. Empty if there is none that fits."""


class Lab:
    """Passed to an agent's `step` and `choose`.

    A step sees the history as it stood when the step began, plus its own work. A step that was
    cut short is replayed on resume, and gets its recorded replies and scores back unpaid. So take
    chance only from `lab.random`, and keep state only in tags and notes.
    """

    task: TaskInfo
    step: int
    """This step's number, from 0."""
    random: random.Random
    """Seeded by the run and the step."""
    left: int | None
    """About how many trials the budget still bought as this step began, if that is known."""

    def __init__(self) -> None:
        self._model: int | None = None
        self._seen = 0  # every event before this one is known
        self._newest = 0  # the latest event that came from this process's own work
        self._fetched: dict[tuple[int, str, str], Any] = {}
        self._spaces: dict[object, SearchSpace] = {}  # the latest only

    @property
    def candidates(self) -> list[Candidate]:
        """All so far, failed ones too, oldest first."""
        return self._history.in_order.copy()

    def candidate(self, id: int) -> Candidate:
        """The one with this id; 0 is the original."""
        return self._history.candidates[id]

    @property
    def best(self) -> Candidate:
        """The one with the highest believed `gain`, which need not have the luckiest score.

        In `evolve`, it is the last that won its race.
        """
        return self._history.best

    @property
    def noise(self) -> float:
        """The standard deviation of one score; 0 if scores repeat exactly."""
        return self._history.noise

    @property
    def notes(self) -> Mapping[str, Any]:
        return self._history.notes

    @property
    def hints(self) -> list[str]:
        """What the user has told the agent, oldest first."""
        return list(self._history.hints)

    @staticmethod
    def quote(text: str) -> str:
        """For a prompt: `text` in a fence that it cannot close."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return "\n".join([fence, text.removesuffix("\n"), fence])

    def tracked(self, candidate: Candidate) -> str:
        """For a prompt: its other numbers beside the original's; empty if none is worth telling.

        Times jitter, and equal runs should send equal prompts. So what a trial used is told only
        if the task names it, or if it has at least doubled.
        """
        ours = candidate.metrics if candidate.ok else {}
        theirs, told = self.candidate(0).metrics if ours else {}, []
        for name, value in ours.items():
            original = theirs.get(name, 0.0)
            doubled = value - original > max(original, NOTABLE.get(name, math.inf))
            if name in self.task.track or doubled:
                compared = candidate.id and original > 0
                times = f" ({value / original:.3g}x the original's)" if compared else ""
                told.append(f"{name} {number(value)}{times}")
        return ", ".join(told)

    def constants(self, candidate: Candidate, paths: Sequence[str] | None = None) -> "SearchSpace":
        """Its numeric constants that may be tuned, with the values that are valid for them."""
        from jumar._kernel.constants.space import search_space  # most agents never need it

        key = (candidate.id, None if paths is None else tuple(paths))
        if key not in self._spaces:
            task, original, files = self.task, self.candidate(0).files, candidate.files
            frozen = {**task.context, **task.sources}
            files = files if paths is None else {path: files[path] for path in paths}
            self._spaces = {
                key: search_space(files, original, task.protected, task.command, frozen)
            }
        return self._spaces[key]

    def note(self, key: str, value: Any) -> None:
        """Keep a JSON value for later steps."""
        self._act("note", key=key, value=value)

    def ask(
        self,
        prompt: str,
        *,
        system: str = "",
        unchanged: Sequence[str] = (),
        effort: Effort | None = None,
    ) -> str:
        """Ask the run's model. Raises `LabError` if there is none, or it gives no reply.

        `unchanged` are up to two texts that go before `prompt`, and that later prompts will repeat.
        They are marked for the provider's cache, as `system` is.
        """
        said = {"prompt": prompt, "system": system, "unchanged": [*filter(None, unchanged)]}
        return self._ask({**said, "effort": effort})

    def conversation(
        self,
        candidate: Candidate,
        *,
        system: str = "",
        unchanged: Sequence[str] = (),
        effort: Effort | None = None,
    ) -> Conversation:
        """Its `say(text)` is like `ask`, but the model may first `look` at `candidate`."""
        fixed = {"system": system, "unchanged": [*filter(None, unchanged)], "effort": effort}
        return Conversation(
            lambda said: self._ask({**said, **fixed, "tools": True}),
            lambda tool, arguments: self._look(candidate, tool, arguments),
        )

    def look(self, candidate: Candidate, tool: str, **arguments: Any) -> str:
        """Use a tool on the project, with this candidate's files in it. The text is for a prompt.

        They are `list_files(path)`, `read_file(path, first_line, last_line)`,
        `search(text, path)`, and `run(command)`, which is sandboxed and takes the budget's time.
        """
        return self._look(candidate, tool, arguments)

    def _look(self, candidate: Candidate, tool: str, arguments: dict[str, Any]) -> str:
        return str(self._serve("look", {"id": candidate.id, "tool": tool, "arguments": arguments}))

    def _ask(self, said: dict[str, Any]) -> str:
        if self._model is None and self.task.models > 1:
            several = self.task.models, self.task.trial_cost
            self._model = choose_model(self._history, *several, self.random)
        return str(self._serve("ask", {**said, "model": self._model or 0}))

    def carry(
        self, onto: Candidate, add: Sequence[Candidate] = (), undo: Sequence[Candidate] = ()
    ) -> tuple[dict[str, str | None], list[Candidate]]:
        """For `propose`: `onto` with the edits that made `add`, and without those that made `undo`.

        An edit that conflicts is passed over, so this also returns the candidates that fitted.
        """
        files, ours, fitted = onto.files, dict[str, str | None](), list[Candidate]()
        for one in (*undo, *add):
            sides = [self.candidate(one.parent or 0).files, one.files][:: -1 if one in undo else 1]
            if changes := carried(sides[0], sides[1], files):
                ours, fitted = ours | changes, [*fitted, one]
                files = {path: text for path, text in (files | changes).items() if text is not None}
        return ours, fitted

    def propose(
        self,
        parent: Candidate,
        edit: str | Mapping[str, str | None],
        *,
        idea: str = "",
        tags: Mapping[str, Any] | None = None,
        executable: Mapping[str, bool] | None = None,
        same_seed: bool = False,
    ) -> Candidate:
        """Make a child of `parent`, and measure it once.

        `edit` is a model's reply; or new text by path, where None deletes a file. `executable` sets
        or clears the executable bit of files. With `same_seed`, the trial is on a seed that the
        parent has had: if its score is among `parent.scores`, the edit changed nothing.

        An edit that does not apply, or gives files seen before, costs no trial: it comes back
        with the status `unusable` or `duplicate`, and a reason. Nor does one that the user
        has `declined`.
        """
        edit = edit if isinstance(edit, str) else dict(edit)
        more = {"idea": idea, "tags": dict(tags or {}), "executable": dict(executable or {})}
        events = self._act("propose", parent=parent.id, edit=edit, same_seed=same_seed, **more)
        return self.candidate(events[0]["id"])

    def remeasure(self, candidate: Candidate) -> Candidate:
        """Measure it again on a new seed. This costs a trial."""
        self._act("remeasure", id=candidate.id)
        return self.candidate(candidate.id)

    def settle(self, candidate: Candidate) -> None:
        """Measure `candidate` and its best rival again, while that may well change the leader.

        This spends nothing on one that is clearly behind, or on a task with no noise.
        """
        if self._history.incumbent is not None:
            return  # its race has settled it
        for _ in range(MOST_REPEATS):
            if (unsure := self._history.beliefs.worth_measuring(candidate.id)) is None:
                return
            self.remeasure(self.candidate(unsure))

    def stop(self) -> None:
        """End the search after this step, because nothing is left to try."""
        self._serve("stop", {})

    def _fetch(self, id: int, part: str) -> Any:
        """A candidate's parts change only with its status, so the latest few are kept."""
        key = (id, part, self.candidate(id).status)
        if key not in self._fetched:
            self._fetched[key] = self._serve("fetch", {"id": id, "part": part})
        self._fetched[key] = value = self._fetched.pop(key)
        if len(self._fetched) > _KEPT_PARTS:
            del self._fetched[next(iter(self._fetched))]
        return value

    def _act(self, call: str, **arguments: Any) -> list[Event]:
        events: list[Event] = self._serve(call, arguments)
        for event in events:
            self._history.apply(event)
            self._newest = max(self._newest, event["at"])
        return events

    def _enter(self, agent: Any, entry: EntryPoint, serve: Serve) -> int | None:
        """Catch up on the history, then call the agent. One `Lab` serves many steps in turn."""
        self._serve = serve
        opened = serve("open", {"seen": self._seen, "newest": self._newest})
        if "task" in opened:
            self.task, self._newest = TaskInfo(**opened["task"]), 0
            self._history = History(1 if self.task.direction == "max" else -1, self._fetch)
            self._fetched.clear()
            self._spaces.clear()
        for event in opened["events"]:
            self._history.apply(event)
        self._seen, self.step, self.left = opened["seen"], opened["step"], opened["left"]
        self._model = None
        self.random = random.Random(opened["seed"])
        if entry == "step":
            agent.step(self)
            return None
        chosen: Candidate | None = agent.choose(self) if hasattr(agent, "choose") else None
        return None if chosen is None else chosen.id
