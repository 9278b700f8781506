"""Running one of the task's commands in one slot."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from jumar._kernel.protocols import Meter, Outcome
from jumar._models.gateway.server import GatewayAccess
from jumar._project.file_roles import Role
from jumar._project.notebook.command import with_notebook_runner
from jumar._sandbox.job import Grants, Job, JobResult
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.runner import Runner
from jumar._trials.environment import TrialEnvironment
from jumar._trials.failures import failure_of
from jumar._trials.metric.truth import without_truth
from jumar._trials.slots import gpu_devices, usable_memory


class Failed(Exception):
    """The candidate's fault; ends its trial."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class NeedsCold(Exception):
    """A cold command might act otherwise, or the warm process is lost. The trial starts again."""


@dataclass(frozen=True)
class Command:
    name: str
    line: str
    workspace: Path
    roles: tuple[Role, ...]
    """Which of the task's files it may read."""
    timeout: float | None = None
    memory: int = field(default_factory=usable_memory)
    out: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    watch: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    own: bool = True
    """Whether it is the task's. A model's gets none of its variables, and no network."""
    hashed: bool = False
    stop_diverged: bool = False
    script: list[str] | None = None
    """What follows `python` in the line, if it is to start warm."""
    base: Path | None = None
    """A folder that shows through the workspace, in place of a copy of it."""

    @property
    def private(self) -> Path:
        """For its HOME and TMPDIR."""
        return self.workspace.with_name(f"{self.name}-own")


@dataclass(frozen=True)
class Slot:
    """Where one trial at a time runs. Its folder's path never changes, as builds record theirs."""

    folder: Path
    gpus: list[str]
    environment: TrialEnvironment
    gateway: GatewayAccess | None
    runner: Runner

    def execute(self, command: Command, meter: Meter) -> JobResult:
        """Raises `Failed` unless the command ends well."""
        variables = self.environment.prepare_command(command.workspace, command.private)
        if not command.own:
            passed = self.environment.snapshot.config.env
            variables = {
                k: v for k, v in variables.items() if k not in passed or k in ("PATH", "HOME")
            }
        with self.gateway.admit(meter) if self.gateway else nullcontext() as session:
            job = Job(
                argv=["/bin/sh", "-c", with_notebook_runner(command.line, command.private)],
                cwd=str(command.workspace),
                env={
                    **variables,
                    **command.variables,
                    **(self.environment.command_variables(command.line) if command.own else {}),
                    **(self._to_the_gateway(session.variables) if session else {}),
                    "CUDA_VISIBLE_DEVICES": ",".join(self.gpus),
                },
                grants=self._grants(command),
                timeout=command.timeout,
                memory=command.memory,
                watch=command.watch,
                keep=command.keep,
                hashed=command.hashed,
                stop_diverged=command.stop_diverged,
                script=command.script,
            )
            finished = self.runner.run(job, session.check if session else meter.check)
        if finished.ending == "needs_cold":
            raise NeedsCold
        if session and session.faults and finished.ending == "timeout":
            raise session.faults[-1]
        # Temporary paths mean nothing to a reader, and would make equal runs' prompts differ.
        log = finished.log.replace(f"{command.workspace}/", "")
        log = log.replace(str(command.private / "home"), "~")
        log = log.replace(str(self.folder / "out"), "$JUMAR_OUT")
        if command.name == "score":
            log = without_truth(log, [*finished.lines, *finished.error_lines])
        finished = replace(finished, log=self.environment.secrets.blank(log))
        if refused := session and session.refused():
            raise Failed(Outcome(status="invalid", reason=refused, log=finished.log))
        if failure := failure_of(command.name, job, finished):
            raise Failed(replace(failure, seconds=finished.seconds))
        return finished

    def _to_the_gateway(self, variables: dict[str, str]) -> dict[str, str]:
        """A task that passes on Anthropic's key calls Anthropic itself."""
        own = "ANTHROPIC_API_KEY" in self.environment.snapshot.config.env
        return {k: v for k, v in variables.items() if not (own and k.startswith("ANTHROPIC"))}

    def _grants(self, command: Command) -> Grants:
        layers = []
        if command.base:
            (spare := command.workspace.with_name(f"{command.name}-spare")).mkdir()
            layers = [command.base, command.workspace, spare]
        return Grants(
            read=[*self.environment.readable, *self.environment.in_place(command.roles)],
            write=[
                *(str(path) for path in (command.workspace, command.private, command.out) if path),
                *DEVICES,
                *(gpu_devices() if self.gpus else []),
            ],
            network=self.environment.snapshot.config.network and command.own,
            loopback=True,
            thread_names=bool(self.gpus),
            ports=[self.gateway.server_port] if self.gateway else [],
            layers=[*map(str, layers)],
        )
