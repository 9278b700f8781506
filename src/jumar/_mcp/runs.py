"""The runs that one server has going, and what it tells its client of them."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jumar import _api
from jumar._hosts.guest import Guest
from jumar._kernel.errors import BudgetExhausted, InputError, JumarError
from jumar._kernel.lab.lab import Lab
from jumar._kinds import open_run
from jumar._project.file_roles import survey
from jumar._project.line_endings import read_text
from jumar._runs.folder import RunFolder
from jumar._runs.run import Run
from jumar._runs.task_run import TaskRun

Report = dict[str, Any]

_POLL, _LATEST, _LOG = 0.05, 5, 3000
_VERDICT = "verdict message caveats audit submitted original result gain interval holds_for sealed"


@dataclass
class Going:
    """A run in a thread of this process."""

    guest: Guest | None
    keywords: dict[str, Any]
    steps: list[Future[Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        folders: list[RunFolder] = []
        own = {"guest": self.guest, "exposed": True, "began": folders.append}
        self.handle = _api.start("run", own, **self.keywords)
        self.wait(lambda: bool(folders), float("inf"))
        if not folders:
            self.handle.result()
        self.folder = folders[0]

    def wait(self, until: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not (until() or self.handle.done or time.monotonic() >= deadline):
            time.sleep(_POLL)

    @property
    def awaits_its_guest(self) -> bool:
        guest = self.guest
        return bool(guest and guest.waiting and all(step.done() for step in self.steps))


class Runs:
    def __init__(self) -> None:
        self._going: dict[str, Going] = {}

    def begin(self, guest: Guest | None, wait: float, **keywords: Any) -> Report:
        going = Going(guest, keywords)
        self._going[str(going.folder.path)] = going
        return self.watch(str(going.folder.path), wait)

    def try_edit(
        self, run: str, idea: str, files: dict[str, str | None] | None, parent: int, wait: float
    ) -> Report:
        going, guest = self._guest(run)
        with open_run(run) as found:
            assert isinstance(found, TaskRun)
            if parent not in found.state.history.candidates:
                raise InputError(f"This run has no candidate {parent}.")
            if files is None:
                now, before = _working_tree(found), found.state.files(parent)
                files = {p: now.get(p) for p in {*now, *before} if now.get(p) != before.get(p)}

        def step(lab: Lab) -> None:
            child = lab.propose(lab.candidate(parent), files, idea=idea)
            if child.ok:
                lab.settle(child)

        going.steps.append(guest.take_step(step))
        return self.watch(run, wait)

    def submit(self, run: str, candidate: int | None, wait: float) -> Report:
        _, guest = self._guest(run)
        with open_run(run) as found:
            scored = [one.id for one in found.state.history.in_order if one.ok]
        if candidate is not None and candidate not in scored:
            raise InputError(f"Candidate {candidate} has no score. These have: {scored}.")
        guest.submit(candidate)
        return self.watch(run, wait)

    def watch(self, run: str, wait: float) -> Report:
        if going := self._going.get(run):
            going.wait(lambda: going.awaits_its_guest, wait)
            if going.handle.done:
                self._going.pop(run, None)
                going.handle.result()
            while going.steps and going.steps[0].done():
                with suppress(BudgetExhausted):  # the report tells of that
                    going.steps.pop(0).result()
        with open_run(run) as found:
            stage = "finished" if found.state.finished else "stopped"
            if going and going.awaits_its_guest:
                stage = "waiting for try_edit or submit"
            elif found.folder.at_work or run in self._going:
                stage = "running: call watch"
            return {"run": str(found.folder.path), "stage": stage, **_report(found)}

    def cancel(self, run: str) -> Report:
        if not (going := self._going.pop(run, None)):
            raise InputError("This server has no such run going.")
        going.handle.cancel()
        if going.guest:
            going.guest.leave()
        with suppress(JumarError):
            going.handle.result()
        return self.watch(run, 0)

    def close(self) -> None:
        for run in [*self._going]:
            with suppress(JumarError):
                self.cancel(run)

    def _guest(self, run: str) -> tuple[Going, Guest]:
        going = self._going.get(run)
        if not going or not going.guest or going.guest.submitted:
            raise InputError("That run is not waiting for your edits. Open one with `begin`.")
        return going, going.guest


def _working_tree(run: TaskRun) -> dict[str, str]:
    root, task = run.folder.root, run.state.task
    paths = survey(root, run.setup.config).paths("editable")
    return {path: read_text(root / path, path) for path in paths if task.may_write(path)}


def _report(run: Run) -> Report:
    result, state = run.result().to_dict(), run.state
    history, cap = state.history, state.limits.trials
    latest = [
        {key: getattr(one, key) for key in ("id", "parent", "idea", "status", "reason", "scores")}
        for one in history.in_order[1:][-_LATEST:]
    ]
    if latest:
        newest = history.in_order[-1]
        latest[-1] |= {"log": newest.log[-_LOG:], "feedback": newest.feedback}
        latest[-1] |= {"metrics": newest.metrics}
    told: Report = {
        "metric": state.task.public.metric,
        "direction": state.task.public.direction,
        "editable": state.task.edit,
        "protected_lines": state.task.protected,
        "original_scores": history.candidates[0].scores,
        "noise": history.noise,
        "best": history.best.id,
        "trials_left": cap and cap - state.search_trials,
        "cost": result["cost"],
        "warnings": result["warnings"],
        "latest": latest,
    }
    return told | ({key: result[key] for key in _VERDICT.split()} if state.verdict else {})
