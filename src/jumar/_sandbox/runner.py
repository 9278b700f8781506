"""The seam through which every command is run: a trial's, an agent's, or a model's answer.

Another kind of runner is a class with `Runner`'s methods, which `_runs/parts.py` then chooses.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from jumar._sandbox.job import Job, JobResult, Support, WarmStart
from jumar._sandbox.spawner import Spawner


class Runner(Protocol):
    """Runs one job at a time, within its limits, and ends all that the job started."""

    confines: bool
    """Whether a job is held to its grants."""

    @property
    def support(self) -> Support: ...

    def run(self, job: Job, check: Callable[[], None]) -> JobResult:
        """Run a job to its end. If `check` raises meanwhile, the job is ended first."""

    def start(self, job: Job) -> None:
        """Leave a job running, until `cancel` or `close`."""

    def cancel(self) -> JobResult:
        """End the job that was started, unless it has ended by itself."""

    def warm_up(self, warm_start: WarmStart) -> bool:
        """Returns whether a job with a `script` can now start warm. A runner may always say no."""

    def close(self) -> None: ...


class RunnerFactory(Protocol):
    """It is pickled, to reach a cluster's nodes."""

    def __call__(self, pass_fds: Sequence[int] = ()) -> Runner:
        """`pass_fds` are the descriptors that a job may name as its `stdin`."""


class SandboxedRunner(Spawner):
    confines = True

    def start(self, job: Job) -> None:
        # /etc/gitconfig may hold a token, and git stops if it cannot read that.
        super().start(replace(job, env={"GIT_CONFIG_NOSYSTEM": "1", **job.env}))


class UnconfinedRunner(Spawner):
    confines = False

    def start(self, job: Job) -> None:
        super().start(replace(job, confined=False))
