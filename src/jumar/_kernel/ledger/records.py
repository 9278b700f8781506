"""What the ledger holds. A run is its records in order, and nothing else.

These classes are the stored format. A new field needs a default; any other change needs a new
`ledger.FORMAT` and a migration. A `Hash` names a text in the ledger's `texts` table.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from jumar._kernel.budget import Limits
from jumar._kernel.edits.classify import Change
from jumar._kernel.errors import StoppedBy
from jumar._kernel.seeds.calls import Redraw
from jumar._kernel.task import Split, Task

Hash = str
Origin = tuple[int, int]
"""A step's number, and the position of a call within that step."""
Phase = Literal[
    "preflight", "probe", "search", "verdict", "lineage", "retiming", "control", "explain"
]
Verdict = Literal["improved", "better_here", "not_shown", "worse"]
Claim = Literal["average", "typical", "exact"]
Scope = Literal["new_data", "this_data"]
Kind = Literal["mechanism", "parameters", "compute", "cosmetic"]


@dataclass(frozen=True, kw_only=True)
class Started:
    task: Task
    limits: Limits
    seed: int
    setup: dict[str, Any] = field(default_factory=dict)
    """What is needed to build the run's parts again. The kernel does not read it."""


@dataclass(frozen=True, kw_only=True)
class SeedsChosen:
    """Preflight's choice of the fixed seeds that all later trials redraw."""

    redraw: Redraw


@dataclass(frozen=True)
class Look:
    """A point at which the verdict may stop, and the one-sided error rate that it may spend."""

    pairs: int
    level: float


@dataclass(frozen=True, kw_only=True)
class Planned:
    """Opens a search: the first, or one that extends the run."""

    limits: Limits
    looks: tuple[Look, ...]
    verdict_seconds: float
    verdict_cost: float
    search_trials: int | None
    """About how many trials the budget buys; None if only the model's prices can tell."""


@dataclass(frozen=True, kw_only=True)
class StepBegan:
    step: int
    seen: int
    """How much of the history the step sees; fixed, so that a replay takes the same path."""
    left: int | None = None
    """About how many trials the budget still buys."""


@dataclass(frozen=True, kw_only=True)
class StepEnded:
    step: int
    error: str | None = None
    stop: bool = False


@dataclass(frozen=True, kw_only=True)
class CallBegan:
    call: int
    model: str
    prompt: Hash
    held: float | None
    origin: Origin | None = None
    """None for a call that a trial made."""
    account: tuple[str, ...] = ()
    """The account that pays, after those that it is part of."""
    extra: dict[str, Any] = field(default_factory=dict)
    """For an inner run: its `ledger`, and what that had `spent` before."""


@dataclass(frozen=True, kw_only=True)
class CallEnded:
    call: int
    cost: float | None
    reply: Hash | None = None
    error: str | None = None
    tokens: dict[str, int] = field(default_factory=dict)
    sent: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Proposed:
    candidate: int
    parent: int | None
    files: dict[str, Hash]
    """Empty if the proposal was unusable."""
    modes: dict[str, bool] = field(default_factory=dict)
    rejected: Literal["unusable", "duplicate"] | None = None
    reason: str | None = None
    change: Change | None = None
    """Against its parent, by the syntax check."""
    idea: str = ""
    tags: dict[str, Any] = field(default_factory=dict)
    origin: Origin | None = None
    audit: tuple[str, ...] = ()
    """Signs that it would gain by other means than being better."""
    model: int | None = None
    """Which of the run's models wrote it."""
    cost: float = 0.0
    """What that took, in dollars."""
    rival: bool = False
    """Whether it is another run's submission, which this run's agent must not hear of."""


@dataclass(frozen=True, kw_only=True)
class Measured:
    """One finished trial."""

    candidate: int | None
    """None for files that are no candidate's, such as preflight's broken ones."""
    phase: Phase
    split: Split
    seed: int
    status: str
    reason: str | None
    score: float | None
    seconds: float
    """As the `Measure` timed the candidate."""
    wall: float
    """How long the slot was taken."""
    cost: float
    calls: tuple[int, ...] = ()
    detail: Hash
    """The whole `Outcome`, as JSON."""
    node: str | None = None
    origin: Origin | None = None


@dataclass(frozen=True, kw_only=True)
class Looked:
    """One use of a tool."""

    candidate: int
    tool: str
    arguments: dict[str, Any]
    result: Hash
    origin: Origin


@dataclass(frozen=True, kw_only=True)
class Tested:
    """One run of the task's own tests."""

    version: str
    """Identifies the files that were tested."""
    wall: float
    detail: Hash
    """The whole `Outcome`, as JSON."""


@dataclass(frozen=True, kw_only=True)
class Decided:
    """Whether a candidate takes the incumbent's place."""

    candidate: int
    accepted: bool
    reason: str
    origin: Origin | None = None


@dataclass(frozen=True, kw_only=True)
class Noted:
    """An agent's note to itself."""

    key: str
    value: Any
    origin: Origin


@dataclass(frozen=True, kw_only=True)
class Hinted:
    """An intervention: the user's words for the agent."""

    key: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Reviewed:
    """An intervention: the user's word on whether a candidate may run."""

    candidate: int
    approved: bool


@dataclass(frozen=True, kw_only=True)
class Warned:
    text: str
    caveat: bool = False
    """Whether it also qualifies the verdict."""


@dataclass(frozen=True, kw_only=True)
class Submitted:
    """Freezes the submission, and the seeds on which it will be judged."""

    candidate: int
    stopped_by: StoppedBy
    seeds: tuple[int, ...]
    earlier_looks: int = 0
    """How many verdicts, in any run, had already used this sealed split."""
    against: int = 0
    """What it is judged against: the original; or, in a control, the control's own pick."""


@dataclass(frozen=True)
class Tracked:
    """A number other than the metric, as the verdict measured it on both sides."""

    original: float
    result: float
    interval: tuple[float, float] | None
    """Of `result` less `original`."""


@dataclass(frozen=True)
class Benchmark:
    """One of several, as the regression gate measured it on both sides."""

    status: Literal["ok", "worse"]
    original: float
    """In seconds, as is `result`."""
    result: float
    percent: float
    """By how much its time rose."""
    interval: tuple[float, float]
    """Of `percent`."""


@dataclass(frozen=True, kw_only=True)
class Judged:
    number: int
    candidate: int
    ruling: Verdict
    message: str
    original: float | None = None
    result: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    confidence: float | None = None
    pairs: int = 0
    stopped_early: bool = False
    caveats: tuple[str, ...] = ()
    audit: tuple[str, ...] = ()
    against: int = 0
    claim: Claim | None = None
    holds_for: Scope | None = None
    mean_gain: float | None = None
    """Whatever the claim, with each lone failure counted against its side."""
    metrics: dict[str, Tracked] = field(default_factory=dict)
    doubted: bool = False
    """Whether the audit casts doubt on the number itself."""
    passed: bool | None = None
    """None, but for the regression gate."""
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Returned:
    """Ends a run that gets no verdict: an inner run, or a control that cannot go on."""

    score: float | None = None
    failure: str | None = None


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """A model's labels for a submission."""

    candidate: int
    labels: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """A person's own attempt at the same task, as another run judged it."""

    run: str
    seconds: float
    ruling: Verdict
    gain: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Part:
    id: int
    idea: str
    diff: str
    effect: float | None
    """Positive when it helps. None if it could not be measured apart."""
    interval: tuple[float, float] | None
    needs: tuple[int, ...]
    """The parts without which it does not run."""
    kept: bool
    label: Kind


@dataclass(frozen=True)
class Commit:
    """Kept parts that do not depend on any others."""

    parts: tuple[int, ...]
    changes: dict[str, Hash | None]
    """Against the original, with the earlier commits'. None deletes a file."""


@dataclass(frozen=True, kw_only=True)
class Explained:
    candidate: int
    parts: tuple[Part, ...]
    message: str
    trials: int = 0
    trimmed: int | None = None
    """The candidate that has only the kept parts, if any was dropped."""
    commits: tuple[Commit, ...] = ()
    verdict: Judged | None = None
    """On `trimmed`, if another run gave it."""


@dataclass(frozen=True)
class Transfer:
    """A verdict in another setting. It is None if that setting could not be judged."""

    verdict: Verdict | None
    message: str
    metric: str
    gain: float | None = None
    interval: tuple[float, float] | None = None
    cost: float | None = 0.0


@dataclass(frozen=True, kw_only=True)
class Transferred:
    candidate: int
    name: str
    found: Transfer


@dataclass(frozen=True, kw_only=True)
class Rechecked:
    """Another run's verdict on whether this run's change still helps."""

    run: str
    revision: str
    verdict: Judged


Record = (
    Started
    | SeedsChosen
    | Planned
    | StepBegan
    | StepEnded
    | CallBegan
    | CallEnded
    | Proposed
    | Measured
    | Tested
    | Looked
    | Decided
    | Noted
    | Hinted
    | Reviewed
    | Warned
    | Submitted
    | Judged
    | Returned
    | Labelled
    | Attempt
    | Explained
    | Transferred
    | Rechecked
)
