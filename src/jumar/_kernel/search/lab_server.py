"""The kernel's side of `lab`, for one step. Nothing that an agent sends is trusted."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, JsonValue, ValidationError, validate_call

from jumar._kernel.budget import Budget
from jumar._kernel.conversation import Effort, Prompt, Turn
from jumar._kernel.edits.apply import Unusable, apply_edit, modes_in
from jumar._kernel.edits.classify import change_between
from jumar._kernel.edits.forms.instructions import edit_format
from jumar._kernel.edits.parse import idea_of
from jumar._kernel.errors import AgentFailed, AgentRefused, BudgetExhausted, LabError
from jumar._kernel.lab.history import Event
from jumar._kernel.lab.lab import Lab, TaskInfo
from jumar._kernel.lab.tools import MOST_PROBES, PROBE, PROBE_SECONDS, READING
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.records import (
    CallBegan,
    Looked,
    Measured,
    Noted,
    Origin,
    Proposed,
    StepBegan,
)
from jumar._kernel.ledger.state import identity
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.search.equipment import Equipment
from jumar._kernel.search.interventions import Interventions
from jumar._kernel.search.looking import Reading
from jumar._kernel.search.scheduler import Scheduler, StepUsage
from jumar._kernel.task import Files, Modes, Task
from jumar._kernel.trials import Trials

MAX_CALLS_WITHOUT_TRIAL = 100
MAX_NOTE_BYTES = 100_000
_MAX_IDEA, _WEIGHT_OF_A_LOOK = 400, 0.25

R = TypeVar("R")
Part = Literal["files", "changes", "modes", "output", "items", "metrics"]
Unchanged = Annotated[tuple[str, ...], Field(max_length=2)]
Id = Annotated[int, Field(ge=0, strict=True)]


class LabServer:
    """Answers one step's calls, from the journal where the step is being replayed.

    A step begins with one of the budget's trials in hand, and must hold one to ask the model. So
    no reply is paid for that could not be tried.
    """

    def __init__(
        self,
        trials: Trials,
        equipment: Equipment,
        interventions: Interventions,
        scheduler: Scheduler,
        budget: Budget,
        began: StepBegan,
    ) -> None:
        self.trials, self._state, self._model = trials, trials.state, equipment.model
        self._equipment, self._probes = equipment, 0
        self._author: int | None = None
        self._spent = 0.0
        """On the edit that is being written."""
        self._interventions, self.budget, self.began = interventions, budget, began
        self._scheduler, self._position = scheduler, 0
        self._idle_calls = 0.0
        self._seeds: dict[Origin, int] = {}
        self._question: LedgerMeter | None = None
        self.usage = StepUsage()
        self.holds_trial = False
        self.stop_wanted = False
        self.model_failed = False

    def serve(self, call: str, arguments: dict[str, Any]) -> Any:
        self.budget.check()
        calls: dict[str, Callable[..., Any]] = {
            "open": self._open,
            "fetch": self._fetch,
            "ask": self._ask,
            "look": self._look,
            "propose": self._propose,
            "remeasure": self._remeasure,
            "note": self._note,
            "stop": self._stop,
            "wait": lambda **_: None,
        }
        if call not in calls:
            raise LabError(f"lab has no call named {call!r}.")
        try:
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError) as error:
            raise LabError(f"lab.{call} takes only strict JSON and valid text: {error}") from None
        try:
            return calls[call](**arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            raise LabError(f"lab.{call}: {problem['loc'][0]}: {problem['msg']}") from None

    def serve_reads(self, call: str, arguments: dict[str, Any]) -> Any:
        """What `choose` gets: the search is over, so nothing more can be spent."""
        if call not in ("open", "fetch", "wait"):
            raise LabError(f"lab.{call} is not available in choose().")
        return self.serve(call, arguments)

    @validate_call
    def _open(self, seen: Id, newest: Id) -> dict[str, Any]:
        state, began = self._state, self.began
        if seen > began.seen or newest >= began.seen:
            # That process knows of things that happened after this step began. Rather than tell it
            # the whole history again, a step that has done nothing yet begins anew.
            with state.lock:
                if began.step in state.open_steps and not state.journal.get(began.step):
                    self.began = began = replace(began, seen=len(state.feed))
                    state.record(began)
                else:
                    seen = 0
        opened = {
            "step": began.step,
            "seed": state.seed("step", began.step),
            "seen": began.seen,
            "left": began.left,
            "events": state.feed[seen : began.seen],
        }
        return opened if seen else {**opened, "task": asdict(self._brief())}

    def _brief(self) -> TaskInfo:
        task = self._state.task
        return TaskInfo(
            goal=task.goal,
            metric=task.public.metric,
            direction=task.public.direction,
            edit=list(task.edit or task.original),
            context=task.context,
            command=task.command,
            sources={path: task.program[path] for path in task.sources if path in task.program},
            require=[str(bound) + " the original's" * bound.relative for bound in task.require],
            track=list(dict.fromkeys([*task.track, *(bound.metric for bound in task.require)])),
            protected={path: list(spans) for path, spans in task.protected.items()},
            sealed=task.sealed is not None,
            timeout=task.timeout,
            edit_format=edit_format(task),
            effort=self._model.effort if self._model else None,
            models=self._equipment.models * bool(self._model),
            machine=self._equipment.project.machine(),
            test=task.test or "",
            trial_cost=next((t.cost for t in self._state.trials[0] if t.status == "ok"), 0.0),
            earlier=[*task.memory.tried],
            earlier_best=task.memory.best,
        )

    @validate_call
    def _fetch(self, id: Id, part: Part) -> Any:
        with self._state.lock:
            return self._state.fetch(self._known(id), part)

    @validate_call
    def _ask(
        self,
        prompt: str,
        system: str,
        effort: Effort | None,
        unchanged: Unchanged = (),
        model: Id = 0,
        tools: bool = False,
        turns: tuple[Turn, ...] = (),
        last: bool = False,
    ) -> str:
        if self._model is None:
            raise AgentRefused("This agent asks a model. Name one with --model, or use `tuner`.")
        if model >= self._equipment.models or any(
            len(t.results) != len(t.reply.calls) for t in turns
        ):
            raise LabError("lab.ask: there is no such model, or a tool's call has no result.")
        origin, state, self._author = self._next(), self._state, model
        offered = (*READING, *[PROBE] * self._equipment.project.probes) if tools else ()
        question = Prompt(
            system=system,
            unchanged=unchanged,
            user=prompt,
            turns=turns,
            tools=offered,
            last=last,
            effort=effort,
            model=model,
        )
        for call, _ in self._done(origin, CallBegan):
            bill = state.bills.get(call.call)
            if bill and bill.reply and call.prompt == digest(question.text):
                self._spent += bill.cost or 0.0
                return state.ledger.get(bill.reply)
        self._hold_trial()
        self._question = LedgerMeter(state, self.budget, origin)
        try:
            reply = self._model.ask(question, self._question)
        except LabError:
            self.model_failed = True
            raise
        self.usage.model_seconds += self._question.last_call_seconds
        self.usage.dollars += self._question.spent
        self._spent += self._question.spent
        return reply

    @validate_call
    def _look(self, id: Id, tool: str, arguments: dict[str, JsonValue]) -> str:
        origin, state = self._next(weight=_WEIGHT_OF_A_LOOK), self._state
        _bounded("A tool's arguments", arguments)
        self._probes += tool == PROBE.name
        for done, _ in self._done(origin, Looked):
            if (done.candidate, done.tool, done.arguments) == (id, tool, arguments):
                return state.ledger.get(done.result)
        if tool == PROBE.name:
            result = self._probe(self._known(id), str(arguments.get("command") or ""))
        else:
            files = state.files(self._known(id))
            result = Reading(self._equipment.project, files).answer(tool, arguments)
        kept = state.ledger.put(result := result.encode(errors="replace").decode())
        state.record(
            Looked(candidate=id, tool=tool, arguments=arguments, result=kept, origin=origin)
        )
        return result

    def _probe(self, candidate: int, command: str) -> str:
        if not self._equipment.project.probes or not self._state.proposals[candidate].files:
            return "No command can be run on this task."
        if self._probes > MOST_PROBES or not command.strip() or "\0" in command:
            return f"Give a `command`, and at most {MOST_PROBES} for one edit."
        outcome = self.trials.probe(self.budget, candidate, command, PROBE_SECONDS)
        return (
            f"{outcome.reason or 'It ended well.'} Its output, as data:\n{Lab.quote(outcome.log)}"
        )

    @validate_call
    def _propose(
        self,
        parent: Id,
        edit: str | dict[str, str | None],
        idea: str,
        tags: dict[str, JsonValue],
        executable: dict[str, bool],
        same_seed: bool = False,
    ) -> list[Event]:
        origin, state = self._next(), self._state
        _bounded("tags", tags)
        if not state.proposals[self._known(parent)].files:
            raise LabError(f"Candidate {parent} was unusable, so it has no files to edit.")
        reason, files, hashes, modes, change = None, None, {}, {}, None
        audit: tuple[str, ...] = ()
        author, spent, self._author, self._spent = self._author, self._spent, None, 0.0
        try:
            before = state.files(parent)
            files = apply_edit(state.task, before, edit)
            given = modes_in(edit, {**files, **before}) if isinstance(edit, str) else {}
            inherited = _inherited_modes(state.task, before, state.proposals[parent].modes, files)
            modes = state.task.modes(files, inherited | given | executable)
            change = change_between(before, files)
            known = state.proposals[parent].files
            hashes = {
                path: known[path] if before.get(path) == text else state.ledger.put(text)
                for path, text in sorted(files.items())
            }
            audit = tuple(self._equipment.audit(state.task, files))
        except Unusable as unusable:
            reason = str(unusable)
        idea = (idea or (idea_of(edit) if isinstance(edit, str) else ""))[:_MAX_IDEA]
        with state.lock:
            replayed = [
                e for p, e in self._done(origin, Proposed) if (p.files, p.modes) == (hashes, modes)
            ]
            twin = state.by_files.get(identity(hashes, modes))
            if twin is not None and not state.trials.get(twin) and twin not in state.reviews:
                # A replay may come to its own unmeasured proposal by a shorter way.
                own = state.journal.get(origin[0], [])
                replayed = [e for _, record, e in own if record is state.proposals[twin]]
            same = self._nothing_new(files, twin, parent) if files and not replayed else None
            event = (
                replayed[0]
                if replayed
                else state.record(
                    Proposed(
                        candidate=len(state.proposals),
                        parent=parent,
                        files=hashes,
                        modes=modes,
                        change=change,
                        rejected="unusable" if reason else "duplicate" if same else None,
                        reason=reason or same,
                        idea=idea,
                        tags=tags,
                        audit=audit,
                        model=author,
                        cost=spent,
                        origin=origin,
                    )
                )
            )
        assert event
        if event["status"] != "unmeasured":
            return [event]
        refusal = self._interventions.refusal(state, self.budget, event["id"])
        if refusal:
            return [event, refusal]
        if same_seed and (seeds := self._seeds_of(parent)):
            self._seeds[origin] = seeds[0]
        events = self._scheduler.measure_new(self, event["id"], origin)
        self._idle_calls = 0
        return [event, *events]

    def _seeds_of(self, candidate: int) -> list[int]:
        """Of its scores. The original's very first may predate the redrawing of seeds, so that
        comes last; the rest of preflight's end in any order, so they are sorted."""
        state, first = self._state, self._state.seed("first", 0)
        wanted = ("search" if candidate else "preflight", "public", "ok")
        with state.lock:
            seeds = [
                t.seed for t in state.trials[candidate] if (t.phase, t.split, t.status) == wanted
            ]
        return seeds if candidate else sorted(seeds, key=lambda seed: (seed == first, seed))

    def _nothing_new(self, files: Files, twin: int | None, parent: int) -> str | None:
        if twin is None:
            return self._scheduler.duplicate(self._state, files)
        if twin == parent:
            return "The edit changes nothing."
        return f"These files were already tried, as candidate {twin}."

    @validate_call
    def _remeasure(self, id: Id) -> list[Event]:
        origin = self._next()
        # One with no trial yet may be declined, or still be waiting for the user's word.
        if not self._state.trials.get(self._known(id)):
            raise LabError(f"Candidate {id} has never been measured, so it cannot be again.")
        return [self.measure(id, origin)]

    @validate_call
    def _note(self, key: str, value: JsonValue) -> list[Event | None]:
        origin = self._next()
        _bounded("A note", [key, value])
        note = Noted(key=key, value=value, origin=origin)
        replayed = [event for done, event in self._done(origin, Noted) if done == note]
        return replayed[:1] or [self._state.record(note)]

    @validate_call
    def _stop(self) -> None:
        self.stop_wanted = True

    def measure(self, candidate: int, origin: Origin) -> Event:
        def finished() -> list[Event | None]:
            return [e for t, e in self._done(origin, Measured) if t.candidate == candidate]

        if not finished():
            self._hold_trial()
            seed = self._seeds.get(origin, self._state.seed("search", *origin))
            expensive = self._state.trials[0][0].calls
            with self._question.within() if self._question and expensive else nullcontext():
                trial = self.trials.run(self.budget, candidate, "search", "public", seed, origin)
            self.usage.trials += 1
            self.usage.slot_seconds += trial.wall
            self.usage.dollars += trial.cost
            self.holds_trial = False
        self._idle_calls = 0
        event = finished()[0]
        assert event
        return event

    def release_trial(self) -> None:
        if self.holds_trial:
            self.budget.return_trial()
        self.holds_trial = False

    def _hold_trial(self) -> None:
        self.holds_trial = self.holds_trial or self.budget.take_trial()
        if not self.holds_trial:
            raise BudgetExhausted("trials")

    def _next(self, weight: float = 1) -> Origin:
        self._position += 1
        self._idle_calls += weight
        if self._idle_calls > MAX_CALLS_WITHOUT_TRIAL:
            raise AgentFailed(f"It made {MAX_CALLS_WITHOUT_TRIAL} calls in a row with no trial.")
        return self.began.step, self._position

    def _done(self, origin: Origin, kind: type[R]) -> list[tuple[R, Event | None]]:
        with self._state.lock:
            entries = self._state.journal.get(origin[0], [])
            return [(r, event) for at, r, event in entries if at == origin and isinstance(r, kind)]

    def _known(self, candidate: int) -> int:
        if candidate not in self._state.history.candidates:
            raise LabError(f"There is no candidate {candidate}.")
        return candidate


def _inherited_modes(task: Task, before: Files, modes: Modes, after: Files) -> dict[str, bool]:
    """A new file that begins as a removed executable one did has been renamed, and stays so."""
    gone = (
        path for path in before.keys() - after.keys() if modes.get(path, path in task.executable)
    )
    heads = {before[path].partition("\n")[0] for path in gone}
    new = after.keys() - before.keys()
    return {**modes, **{path: True for path in new if after[path].partition("\n")[0] in heads}}


def _bounded(what: str, value: object) -> None:
    if len(json.dumps(value)) > MAX_NOTE_BYTES:
        raise LabError(f"{what} may hold at most {MAX_NOTE_BYTES:,} bytes of JSON.")
