"""The spawner's side of a job in a container.

The container's first process is a shell that waits to be told to begin, and says when the command
has ended. So the job's clock, CPU time and memory leave the engine out. A job that says so early
gains nothing, since it is then killed.
"""

import os
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

import psutil

from jumar._sandbox import linux, process_tree
from jumar._sandbox.container.mounts import mount
from jumar._sandbox.job import Container, Job
from jumar._sandbox.launch import RSS_UNIT, Ended, Pipes
from jumar._sandbox.loopback.namespace import offer_ports

_INSIDE = "/.jumar"
# `orders` ends when the spawner does, even if that is killed; everything inside then ends too.
_FIRST_PROCESS = f"""
exec 8<{_INSIDE}/orders 9>{_INSIDE}/news
echo ready >&9
read -r line <&8 || exit 0
(read -r line <&8; kill -9 -1) &
/bin/sh {_INSIDE}/job 8<&- 9>&-
status=$?
kill -9 -1 2>/dev/null
wait
echo $status >&9
read -r line <&8
exit 0
"""
_PATIENCE = 120.0
_ENGINE_BYTES = 100 << 20
"""podman's own processes may have this many, and the system counts them with the container's."""


class Contained:
    """Both the starter and the process tree of one job."""

    head_start, lag = 0.0, _PATIENCE

    def __init__(self, container: Container) -> None:
        self._container, self._first, self._cpu_seconds = container, 0, 0.0
        self._engine: subprocess.Popen[bytes] | None = None
        self._folder = tempfile.mkdtemp(prefix="jumar-job-", dir=container.env.get("TMPDIR"))
        self._name = os.path.basename(self._folder)
        self._orders, self._news = map(self._pipe, ("orders", "news"))
        self._events = select.epoll()
        self._events.register(self._news, select.EPOLLIN)
        self.bell, self._handles = self._events.fileno(), [self._news]

    def start(self, job: Job, pipes: Pipes) -> int:
        try:
            self._launch(job, pipes)
            if not job.grants.network and job.grants.ports:
                self._listen(job.grants.ports, pipes.trouble)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            os.write(pipes.trouble, f"\n{error}".encode(errors="replace"))
            return 0
        os.write(pipes.trouble, str(time.monotonic()).encode())
        os.write(self._orders, b"begin\n")
        return self._first

    def collect(self, leader: int) -> Ended:
        said = b""
        with suppress(BlockingIOError):
            said = os.read(self._news, 8).strip()
        with suppress(psutil.Error):
            times = psutil.Process(self._first).cpu_times()
            self._cpu_seconds = times.children_user + times.children_system
        return Ended(int(said) if said.isdigit() else -signal.SIGKILL.value, 0)

    def pids(self) -> list[int]:
        return process_tree.below(self._first)

    def end(self, leader: int, *, leader_alive: bool) -> None:
        if self._first:
            try:
                linux.signal_process(self._handles[-1], signal.SIGKILL)
            except PermissionError:
                self._call("kill", self._name)
            except ProcessLookupError:
                pass
        elif self._engine and self._engine.poll() is None:
            self._call("rm", "--force", self._name)
            self._engine.kill()

    def usage(self) -> tuple[float, int]:
        """podman's monitor is the container's parent, and comes to this process as an orphan."""
        self._settle()
        largest, deadline = 0, time.monotonic() + 1
        with suppress(ChildProcessError):
            while time.monotonic() < deadline:
                pid, _, usage = os.wait4(-1, os.WNOHANG)
                largest = max(largest, usage.ru_maxrss * RSS_UNIT if pid else 0)
                time.sleep(0 if pid else 0.002)
        return self._cpu_seconds, largest if largest > _ENGINE_BYTES else 0

    def close(self) -> None:
        os.close(self._orders)
        self._settle()
        self._events.close()
        for handle in self._handles:
            os.close(handle)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _settle(self) -> None:
        """The engine removes the container as it ends."""
        if engine := self._engine:
            try:
                engine.wait(_PATIENCE)
            except subprocess.TimeoutExpired:
                engine.kill()
            if engine.wait() < 0:
                self._call("rm", "--force", self._name)
            self._engine = None

    def _pipe(self, name: str) -> int:
        os.mkfifo(path := os.path.join(self._folder, name))
        return os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def _launch(self, job: Job, pipes: Pipes) -> None:
        os.stat(job.cwd)
        with open(os.path.join(self._folder, "job"), "wb") as file:
            file.write(os.fsencode(_script(job)))
        container, passed = self._container, job.stdin is not None
        argv = [container.engine, "run", "--rm", f"--name={self._name}", *container.flags]
        argv += [mount(self._folder, _INSIDE), *["--preserve-fds=1"] * passed]
        argv += ["--entrypoint=/bin/sh", container.image, "-c", _FIRST_PROCESS]
        self._engine = subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *argv] if passed else argv,
            stdin=job.stdin if passed else subprocess.DEVNULL,
            stdout=pipes.out,
            stderr=pipes.err,
            env=container.env,
            start_new_session=True,
        )
        self._watch(self._engine.pid)
        self._events.poll(_PATIENCE)
        try:
            os.read(self._news, 8)
        except BlockingIOError:
            raise OSError("The container did not start.") from None
        first = int(self._call("inspect", "--format={{.State.Pid}}", self._name))
        self._watch(first)
        self._first = first

    def _watch(self, pid: int) -> None:
        self._handles.append(linux.open_process(pid))
        self._events.register(self._handles[-1], select.EPOLLIN)

    def _listen(self, ports: list[int], channel: int) -> None:
        """From a child that joins the container's network, for the spawner's `Forwarder`."""
        if (helper := os.fork()) == 0:
            try:
                for kind in ("user", "net"):
                    theirs = f"/proc/{self._first}/ns/{kind}"
                    if not os.path.samefile(theirs, f"/proc/self/ns/{kind}"):
                        linux.call("setns", os.open(theirs, os.O_RDONLY), 0)
                offer_ports(ports, channel)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(helper, 0)[1]:
            raise OSError(
                "This container's network cannot be joined, so it cannot reach `models`. Use "
                "podman or rootless Docker, or set network = true."
            )

    def _call(self, *words: str) -> bytes:
        return subprocess.run(
            [self._container.engine, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=self._container.env,
            check=False,
        ).stdout


def _script(job: Job) -> str:
    """The variables may be secret, so the engine never sees them, and the file erases itself."""
    lines = [f": > {_INSIDE}/job", 'export JUMAR_WORKDIR="$PWD"']
    lines += [f"cd {shlex.quote(job.cwd)} || exit 127"]
    for name, value in job.env.items():
        kept = "${PYTHONPATH:+:$PYTHONPATH}" if name == "PYTHONPATH" else ""
        lines.append(f"export {name}={shlex.quote(value)}{kept}")
    lines.append(f"exec {shlex.join(job.argv)}{' <&3' * (job.stdin is not None)}")
    return "{\n" + "\n".join(lines) + "\n}\n"
