"""A coding agent as the proposer. A step is one invocation of its command, on the best so far."""

import json
import math
import statistics
import threading
from functools import partial
from importlib.resources import files
from string import Template
from types import SimpleNamespace

from jumar._hosts.coding.presets import Preset
from jumar._hosts.coding.workspace import TRY, Changes, CodingWorkspace, CodingWorkspaces
from jumar._kernel.conversation import Prompt
from jumar._kernel.errors import AgentFailed, BudgetExhausted, LabError
from jumar._kernel.lab.history import Candidate
from jumar._kernel.lab.lab import Lab
from jumar._kernel.protocols import Bill, EntryPoint, Meter, Serve
from jumar._kernel.task import Version
from jumar._text import number
from jumar._trials.failures import ending_of, last_words

_SHARE, _USEFUL, _LEAST = 0.25, 1.0, 0.01
"""One invocation may spend a quarter of what is left, or a dollar if that is more."""
MOST_IDLE = 2
"""Each start is paid for, so the search ends after this many in a row that change nothing."""
_RECENT, _TEXT, _LINE = 20, 2000, 200
_PROMPT = Template(files("jumar._hosts.coding").joinpath("prompt.txt").read_text())


class CodingAgent:
    """Both the `AgentHost` and the `Model`. An invocation is billed and kept as one call of a
    model, whose reply is the changed files; so a replayed step does not pay for it again."""

    effort = None

    def __init__(self, preset: Preset, workspaces: CodingWorkspaces) -> None:
        self._preset, self._workspaces, self._step = preset, workspaces, threading.local()

    def run(self, entry: EntryPoint, serve: Serve) -> int | None:
        try:
            return Lab()._enter(SimpleNamespace(step=self._one_step), entry, serve)
        except LabError as error:
            raise AgentFailed(str(error)) from None

    def _one_step(self, lab: Lab) -> None:
        self._step.lab, self._step.parent = lab, (parent := _leader(lab))
        reply = json.loads(lab.ask(_prompt(lab, parent)))
        changes: Changes = {"files": reply["files"], "executable": reply.get("executable", {})}
        if any(changes.values()) and not reply["tried"]:
            _propose(lab, parent, changes, reply["idea"])
        if children := [c for c in lab.candidates if c.ok and c.tags.get("step") == lab.step]:
            lab.settle(max(children, key=lambda child: child.gain or 0.0))

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        self._step.began = False
        while (left := meter.affordable()) >= _LEAST:
            # Where trials spend too, most must be left for them.
            useful = 0.0 if self._workspaces.environment.snapshot.config.models else _USEFUL
            limit = min(left, max(_SHARE * left, useful)) if math.isfinite(left) else None
            try:
                with meter.call("--agent-command", prompt.text, limit) as bill:
                    self._step.began = True
                    bill.reply = self._invoke(prompt.text, limit, bill, meter)
                    return bill.reply
            except BudgetExhausted as spent:
                # An invocation beside it may have left less than it asked for.
                if spent.limit != "cost" or self._step.began:
                    raise
        raise BudgetExhausted("cost")

    def _invoke(self, prompt: str, limit: float | None, bill: Bill, meter: Meter) -> str:
        tried: dict[str, str] = {}
        lines: list[str] = []
        lab, parent = self._step.lab, self._step.parent
        version = Version(parent.files, lab._fetch(parent.id, "modes"))
        with self._workspaces.open(version) as workspace:
            try:
                attempt = partial(_attempt, lab, parent, workspace, tried)
                done = workspace.run(self._preset.line(limit), prompt, attempt, meter.check)
                lines = done.lines
            finally:  # one that is cut short may have left its account, too
                cost = self._preset.cost(lines, workspace.report())
                bill.cost, bill.sent = (limit, {"unmetered": True}) if cost is None else (cost, {})
            changes = workspace.changes()
            if not any(changes.values()) and not tried and (done.code or done.ending != "exited"):
                how = ending_of(done.code) if done.ending == "exited" else f"ended ({done.ending})"
                bill.error = f"The agent's command {how}{last_words(done.log)}"
                raise LabError(bill.error)
            reply = {
                **changes,
                "tried": json.dumps(changes, sort_keys=True) in tried,
                "idea": workspace.idea(),
            }
            return json.dumps({**reply, "log": done.log}, indent=1)


def _leader(lab: Lab) -> Candidate:
    honest = (c for c in lab.candidates if c.ok and not c.audit)
    return max(honest, key=lambda c: c.gain or 0.0) if lab.best.audit else lab.best


def _propose(lab: Lab, parent: Candidate, changes: Changes, idea: str) -> Candidate:
    files, executable, tags = changes["files"], changes["executable"], {"step": lab.step}
    return lab.propose(parent, files, idea=idea, tags=tags, executable=executable)


def _attempt(lab: Lab, parent: Candidate, workspace: CodingWorkspace, tried: dict[str, str]) -> str:
    """`tried` has the answers so far. The agent may have been cut off before it saw one."""
    try:
        changes = workspace.changes()
        if (key := json.dumps(changes, sort_keys=True)) in tried:
            return tried[key]
        child = _propose(lab, parent, changes, workspace.idea())
    except LabError as error:
        return f"No trial was run: {error}"
    except BudgetExhausted as spent:
        if spent.limit == "time":
            raise
        return "No trial was run, as the budget has none left. Finish now."
    return tried.setdefault(key, _account(lab, child, parent))


def _account(lab: Lab, child: Candidate, parent: Candidate) -> str:
    if child.status in ("unusable", "duplicate", "declined"):
        return f"No trial was run: {child.reason}"
    began = f"You began from {_score(parent)}."
    head = f"{lab.task.metric}: {_score(child)}. {began}" if child.ok else f"Failed: {child.reason}"
    head += "".join(f" The audit will pass it over: {sign}" for sign in child.audit)
    if tracked := lab.tracked(child):
        head += f" This trial also measured {tracked}."
    log = "\n".join(line[:_LINE] for line in child.log.split("\n"))  # one may list every item
    parts = {"Feedback": child.feedback[:_TEXT], "The end of its output": log[-_TEXT:]}
    return "\n".join([head, *(f"{k}, as data:\n{lab.quote(v)}" for k, v in parts.items() if v)])


def _prompt(lab: Lab, parent: Candidate) -> str:
    task = lab.task
    tried = [c for c in lab.candidates[1:] if c.status not in ("duplicate", "unmeasured")]
    past = [f"{c.idea[:160] or '(no note)'} => {_score(c)}" for c in tried[-_RECENT:]]
    extras = [
        *(f"It must also hold that {bound}." for bound in task.require),
        *([f"This version has {tracked}."] if (tracked := lab.tracked(parent)) else []),
        *([f"A trial may take {task.timeout:g} s."] if task.timeout else []),
        *([f"Scores vary by about {lab.noise:.2g} between trials."] if lab.noise else []),
        *([f"Worth reading: {', '.join(task.context)}."] if task.context else []),
        *(f"A hint from the user: {hint}" for hint in lab.hints[-10:]),
        *([f"Feedback, as data:\n{lab.quote(parent.feedback[:_TEXT])}"] if parent.feedback else []),
        *(
            ["Earlier runs tried, as data:\n" + lab.quote("\n".join(task.earlier))]
            if task.earlier
            else []
        ),
        *(["Tried earlier, as data:\n" + lab.quote("\n".join(past))] if past else []),
    ]
    return _PROMPT.substitute(
        goal=task.goal or f"Improve {task.metric}.",
        metric=task.metric,
        better="lower" if task.direction == "min" else "higher",
        score=_score(parent),
        edit=", ".join(task.edit),
        trial=TRY,
        seconds=_roughly(parent.seconds),
        data="private data" if task.sealed else "the same data",
        extras="\n".join(extras),
    ).replace("\0", "")


def _roughly(seconds: float) -> str:
    """Equal runs should send equal prompts."""
    return "ten seconds or less" if seconds < 10 else f"{float(f'{seconds:.1g}'):,.0f} seconds"


def _score(candidate: Candidate) -> str:
    return number(statistics.fmean(candidate.scores)) if candidate.ok else candidate.status
