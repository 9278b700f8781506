"""Progress, on standard error: a line for each thing that matters, and a live status under them."""

import os
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from jumar._cli import render
from jumar._cli.terminal import Styled, diff_lines, say
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.records import (
    CallBegan,
    Decided,
    Hinted,
    Measured,
    Planned,
    Proposed,
    Record,
    StepEnded,
    Submitted,
    Warned,
)
from jumar._kernel.ledger.state import State
from jumar._text import count, dollars, duration, escape_controls, number
from jumar._verdict.result import check_of

_LONGEST_NOTE = 160


class LiveView:
    def __init__(self, *, quiet: bool) -> None:
        """`quiet` leaves out the lines, for a command that prints the same at its end."""
        self._console = Console(stderr=True)
        self._quiet = quiet
        self._state: State | None = None
        self._summary = "Setting up"
        self._leader, self._told = 0, False
        self._held: list[Styled] | None = None
        self._spinner = Spinner("dots")
        self._live = Live(
            console=self._console,
            get_renderable=self._status,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> "LiveView":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._live.stop()

    def hear(self, state: State, record: Record) -> None:
        self._state = state
        if self._console.is_terminal:
            self._summary = _summary(state)
        lines = [] if self._quiet else self._lines(state, record)
        if (held := self._held) is not None:
            held += lines
            return
        if self._console.is_terminal:
            self._live.start()  # not sooner: `prepare` writes to the terminal too
        for line in lines:
            self.say(line)

    def say(self, *parts: Styled) -> None:
        say(*parts, console=self._console)

    def approve(self, idea: str, diff: str) -> bool:
        """Other news waits while the user reads."""
        held: list[Styled] = []
        self._held = held
        self._live.stop()
        try:
            self.say(("A new candidate: ", "bold"), idea)
            diff_lines(diff, self._console)
            while True:
                self._console.print("Run it? [y/n] ", end="", markup=False, highlight=False)
                if (answer := b"".join(_line()).strip().lower()) in (b"y", b"yes", b"n", b"no"):
                    return answer.startswith(b"y")
        finally:
            self._held = None
            for line in held:
                self.say(line)

    def _lines(self, state: State, record: Record) -> list[Styled]:
        match record:
            case Warned():
                return [(f"Note: {record.text}", "yellow")]
            case Planned():
                found = check_of(state)
                unsaid = [text for text in found.warnings if text not in state.warnings]
                return [*render.plan(found), *((f"Note: {text}", "yellow") for text in unsaid)]
            case StepEnded(error=str(error)):
                return [(f"Step {record.step} failed: {error}", "red")]
            case Proposed(rejected=str(status)):
                return [
                    (f"  candidate {record.candidate}: {status}. {_short(record.reason)}", "dim")
                ]
            case Measured(phase="search"):
                return self._trial(state, record)
            case Measured(phase="probe", status="unmet", candidate=int(key)) if key:
                self._leader = state.history.best.id
                return [(f"  candidate {key}, measured again: {_short(record.reason)}", "dim")]
            case Measured(phase="explain") if not self._console.is_terminal:
                said = record.status if record.score is None else number(record.score)
                return [(f"  with some of the parts: {said}", "dim")]
            case Decided(candidate=key) if key:
                self._leader, idea = state.history.best.id, state.proposals[key].idea
                line = f"  candidate {key}: {record.reason} {_short(idea)}"
                return [(line, "green" if record.accepted else "dim")]
            case Hinted():
                return [f"The agent has the hint: {_short(record.text)}"]
            case CallBegan(origin=None) if state.finished and state.verdict and not self._told:
                self._told = True  # what follows a verdict may be slow
                return [(f"Verdict: {state.verdict.ruling}. {state.verdict.message}", "bold")]
            case Submitted() if state.started.setup.get("kind") == "judge":
                return ["Measuring both sides in pairs."]
            case Submitted():
                split = state.task.final_split
                return [f"Submitted candidate {record.candidate}. Judging it on the {split} split."]
        return []

    def _trial(self, state: State, trial: Measured) -> list[Styled]:
        best, leader = state.history.best, self._leader
        self._leader = best.id
        head = f"  trial {state.search_trials}, candidate {trial.candidate}:"
        if trial.score is None:
            return [(f"{head} {trial.status}. {_short(trial.reason)}", "dim")]
        line = f"{head} {state.task.public.metric} {number(trial.score)}"
        if names := [*state.task.track, *(bound.metric for bound in state.task.require)]:
            found = state.metrics(state.outcome(trial))
            line += "".join(f", {name} {number(found[name])}" for name in found if name in names)
        if best.id != leader and best.id == trial.candidate:
            return [(f"{line}, now the leader. {_short(best.idea)}", "green")]
        return [] if self._console.is_terminal else [line]

    def _status(self) -> Spinner:
        state, clock = self._state, ""
        if state and state.limits.time:
            clock = f" | {duration(state.limits.time - state.elapsed)} left"
        elif state:
            clock = f" | {duration(state.elapsed)}"
            if (
                (trials := state.limits.trials)
                and state.search_trials >= 3
                and not state.submission
            ):
                rate = state.elapsed / state.search_trials
                clock = f" | about {duration(rate * (trials - state.search_trials))} left"
        self._spinner.update(text=Text(escape_controls(self._summary + clock)))
        return self._spinner


def _line() -> Iterator[bytes]:
    """Unbuffered: a thread that still waits on `sys.stdin` would hold up Python's exit."""
    while (byte := os.read(0, 1)) != b"\n":
        if not byte:
            raise InputError("--approve needs answers on standard input. Use `jumar resume` there.")
        yield byte


def _summary(state: State) -> str:
    limits = state.limits
    spend = f"spent {dollars(state.cost)}" + (f" of {dollars(limits.cost)}" if limits.cost else "")
    if state.plan is None:
        return f"Preflight: {count(sum(map(len, state.trials.values())), 'trial')} | {spend}"
    if submission := state.submission:
        done = len(
            {trial.seed for trial in state.trials[submission.candidate]} & {*submission.seeds}
        )
        return f"Verdict: {done} of at most {len(submission.seeds)} pairs | {spend}"
    best, original = state.history.best, state.history.candidates[0]
    scores = [number(sum(c.scores) / len(c.scores)) for c in (best, original)]
    trials = f"{state.search_trials}" + (f" of {limits.trials}" if limits.trials else "")
    return f"Search: {trials} trials | best {scores[0]}, from {scores[1]} | {spend}"


def _short(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _LONGEST_NOTE else f"{line[:_LONGEST_NOTE]}..."
