"""How the kernel reaches the world: a measure, a model and an agent's host, and what they pass."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from jumar._kernel.conversation import Effort, Prompt
from jumar._kernel.seeds.calls import Redraw, Seeding
from jumar._kernel.task import Files, Modes, Split


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one trial found."""

    status: str = "ok"
    """`ok`, or one word that names the failure."""
    reason: str | None = None
    score: float | None = None
    """Finite if the status is `ok`, else None."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The other numbers that are tracked or required."""
    units: dict[str, str] = field(default_factory=dict)
    """By name, the units of the score and the metrics. Once the kernel has counted a trial, a
    number that had none is there too, so only a name that is absent is in doubt."""
    benchmarks: dict[str, float] = field(default_factory=dict)
    """By name, the seconds of each benchmark that pytest-benchmark, hyperfine or pyperf gave."""
    line: str = ""
    """The line that the score was read from. No agent sees it."""
    place: str | None = None
    """What was taken for the metric, which must be the same for every candidate. Empty for its
    plain name on standard output; None if it is not known."""
    calls: str = ""
    """For an agent: some of the candidate's own calls to models, of a public trial."""
    inputs: dict[str, str] = field(default_factory=dict)
    """By id, the text of the best and worst items, until their calls have been found."""
    printed: str = ""
    """If the score is a speed, a hash of what else the candidate printed; empty for nothing."""
    not_finite: bool = False
    """Whether it reported a loss that was nan or infinite on its way."""
    seconds: float = 0.0
    log: str = ""
    feedback: str = ""
    items: dict[str, float] | None = None
    """Per-example scores by id; a list's ids are its positions."""
    groups: dict[str, str] | None = None
    """The group of each item."""
    sizes: list[int] | None = None
    """Where there were too many examples to keep, each item is the mean of this many."""
    rescored: list[float] | None = None
    """From predictions: the metric on all rows, and then without each block of rows."""
    rows: str = ""
    """Tells which rows those were, and which metric."""
    warm: bool = False
    """Whether it was forked from a process that had imported libraries for it."""
    extra: dict[str, Any] = field(default_factory=dict)
    """JSON that a `Measure` keeps for its own kind of run. No agent sees it."""
    waited: float = 0.0
    """Seconds that no later trial need spend: on warming up, or on waiting for a node."""
    node: str | None = None
    """Which machine ran it, if there are several."""
    seeds: list[dict[str, Any]] | None = None
    """Each `Seeding` that `run` made, as JSON. None if they could not be logged."""

    @property
    def seedings(self) -> list[Seeding]:
        return [Seeding(**call) for call in self.seeds or ()]


@dataclass(kw_only=True)
class Bill:
    """One model call. Until told otherwise it costs all that was held for it."""

    cost: float | None
    reply: str | None = None
    error: str | None = None
    tokens: dict[str, int] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)
    """The settings that really went with the request."""


class Meter(Protocol):
    """A trial's or a call's line to the budget and the ledger."""

    def check(self) -> None:
        """Raise if the work must end now."""

    def sleep(self, seconds: float) -> None:
        """Wait, unless the work must end first."""

    def affordable(self) -> float:
        """The most dollars that one call could hold."""

    def call(
        self, model: str, prompt: str, ceiling: float | None, **fields: Any
    ) -> AbstractContextManager[Bill]:
        """Hold `ceiling` dollars (None: the price is unknown), and record a `CallBegan`."""

    def warn(self, text: str) -> None:
        """Tell the user, once."""


@dataclass(frozen=True, kw_only=True)
class TrialRequest:
    """A request for one trial."""

    files: Files
    modes: Modes = field(default_factory=dict)
    split: Split
    seed: int
    default_timeout: float | None = None
    """Seconds after which to give up, where the task sets no time limit of its own. None until
    preflight has tried this split."""
    for_verdict: bool = False
    """Whether a verdict rests on it, or its plan. Such a trial takes no short cuts, and shares a
    node with any other of its seed."""
    redraw: Redraw | None = None
    """None leaves every fixed seed as it is."""
    stop_diverged: bool = False
    """Whether a trial may be ended once its loss stays nan or infinite."""
    probe: str = ""
    """A model's own command, to run instead. It gives a status and a log."""
    test: bool = False
    """Whether to run the task's own tests instead. They give a status, and no score."""


class Measure(Protocol):
    """Measures candidates. Called from up to `slots` threads at once."""

    @property
    def slots(self) -> int: ...

    def verify(self, meter: Meter) -> list[str]:
        """Check that trials can be trusted, or raise `JumarError`. Returns caveats for the verdict.

        Called before the first trial of an invocation, and before and after the verdict's trials.
        """

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        """Run one trial. A candidate's failure is an `Outcome`; any other is an `Outage`."""

    def explain(self, failure: Outcome) -> str:
        """What the user could do about this failure of the original; may be empty."""


class Model(Protocol):
    """A language model. Called from several threads at once."""

    @property
    def effort(self) -> Effort | None:
        """The effort of a prompt that names none."""

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        """Return the reply, with every attempt billed through `meter.call` as `prompt.text`.

        A reply that calls a tool is one for `Reply.decode`.
        Raises `LabError` if this prompt got no reply, and `JumarError` if none ever will.
        """


EntryPoint = Literal["step", "choose"]
Serve = Callable[[str, dict[str, Any]], Any]
"""Answers one call on `lab`, given its name and arguments. All values are JSON."""


class AgentHost(Protocol):
    """Runs an agent's code. Called from several threads at once."""

    def run(self, entry: EntryPoint, serve: Serve) -> int | None:
        """Call `step(lab)` or `choose(lab)`, and return the id of the chosen candidate, if any.

        A `LabError` from `serve` is raised in the agent. Whatever else `serve` raises ends the
        agent's call and passes through. Raises `AgentFailed` for the agent's own faults, and
        `InputError` if the agent does, to say that it cannot work on this task. While the
        agent computes, serve it `wait` now and then: that raises once the run is ending.
        """
