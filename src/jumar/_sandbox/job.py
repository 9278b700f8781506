"""What passes between Jumar and a runner."""

import json
import os
import sys
from dataclasses import dataclass, field
from typing import Literal

MAX_PROCESSES = 512
MAX_OUTPUT_BYTES = 2 << 30
MAX_LINE_BYTES = 32 << 20
LIBRARIES = ("numpy", "scipy", "joblib", "pandas", "sklearn", "jax")
"""What a warm process may import, each after those that it needs. They are known to survive a fork,
and to have no generator but numpy's. Any other library is imported by the job itself."""
NEEDS_COLD = 57
"""The real-time signal by which a warm job ends itself, if a cold one might act otherwise."""


def import_roots() -> list[str]:
    """Where another interpreter finds Jumar and its libraries."""
    home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return [*(p for p in sys.path if p.endswith(("site-packages", "dist-packages"))), home]


@dataclass(frozen=True, kw_only=True)
class Grants:
    """All that a process may reach. Each path includes everything beneath it."""

    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)
    network: bool = False
    loopback: bool = False
    """Whether, with no network, its processes may reach each other's ports, if the system can."""
    ports: list[int] = field(default_factory=list)
    """TCP ports that it may connect to even with no network."""
    thread_names: bool = False
    """Whether it may write in /proc. CUDA names its threads there, and fails to start if it cannot;
    Landlock has no way to grant just that to processes that do not yet exist."""
    layers: list[str] = field(default_factory=list)
    """If any: a base folder, a writable one that shows the base beneath its own files, and a spare
    one for the file system's use."""


@dataclass(frozen=True, kw_only=True)
class WarmStart:
    """How to start a warm process. Nothing here is secret, or belongs to one trial."""

    python: str
    env: dict[str, str]
    modules: list[str]
    readable: list[str]
    """It may import only from these."""


@dataclass(frozen=True, kw_only=True)
class Container:
    """What a job runs in."""

    engine: str
    """The path of podman or docker."""
    env: dict[str, str]
    """The engine's own variables."""
    flags: list[str]
    """Of its `run`."""
    image: str


@dataclass(frozen=True, kw_only=True)
class Job:
    argv: list[str]
    cwd: str
    env: dict[str, str]
    grants: Grants
    confined: bool = True
    """How `UnconfinedRunner` tells its spawner to ignore the grants. No caller sets it."""
    timeout: float | None = None
    memory: int | None = None
    """Resident bytes, over all its processes."""
    watch: list[str] = field(default_factory=list)
    """Names of metrics: the last lines of each stream that may give each are kept whole."""
    keep: list[str] = field(default_factory=list)
    """Regular expressions: the last parts of the output that match one are kept too."""
    hashed: bool = False
    """Whether to give a hash of its standard output."""
    stop_diverged: bool = False
    """Whether to end it once its loss, or the first name in `watch`, stays nan or infinite."""
    stdin: int | None = None
    """A descriptor that the runner was made with; it serves one job."""
    script: list[str] | None = None
    """Arguments of Python's, which a fork of the warm process runs instead, if there is one."""
    container: Container | None = None
    """How `ContainerRunner` tells its spawner. No caller sets it."""

    def encode(self) -> str:
        return json.dumps(vars(self), default=vars)

    @classmethod
    def decode(cls, line: bytes) -> "Job":
        fields = json.loads(line)
        container = fields["container"] and Container(**fields["container"])
        return cls(**{**fields, "grants": Grants(**fields["grants"]), "container": container})


Ending = Literal[
    "exited",
    "timeout",
    "memory",
    "processes",
    "diverged",
    "output",
    "cancelled",
    "not_started",
    "needs_cold",
]


@dataclass(frozen=True, kw_only=True)
class JobResult:
    ending: Ending
    code: int
    """The exit status, or minus the signal."""
    seconds: float
    log: str
    """The head and tail of both streams."""
    lines: list[str] = field(default_factory=list)
    """What `watch` and `keep` kept of standard output."""
    error_lines: list[str] = field(default_factory=list)
    """The same of standard error."""
    printed: str = ""
    """The hash, without the times in the output; empty if that holds nothing else."""
    not_finite: bool = False
    """Whether it ever reported a loss that was nan or infinite."""
    cpu_seconds: float = 0.0
    memory: int = 0
    """The most resident bytes that its processes had at one time."""


@dataclass(frozen=True, kw_only=True)
class Support:
    """What this system can enforce."""

    problem: str | None
    """Why processes cannot be confined, if they cannot."""
    namespaces: bool = False
    """Whether each gets its own /dev/shm, and sees all else mounted read-only. If not, a broker
    answers its system calls to the same effect."""
    ports: bool = False
    """Whether single TCP ports can be granted."""
    loopback: Literal["namespace", "broker"] | None = None
    """What gives a job a loopback of its own, if anything can."""
