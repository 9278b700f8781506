"""Jumar's handle on a spawner process: all that the runners of this machine share."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any

from jumar._kernel.errors import InfrastructureError
from jumar._sandbox.job import Job, JobResult, Support, WarmStart, import_roots

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 10


def python_calling(module: str) -> list[str]:
    """The command that calls `main` in one of Jumar's modules, from whatever folder."""
    code = f"import sys; sys.path += {import_roots()!r}; from {module} import main; main()"
    return [sys.executable, "-P", "-c", code]


class Spawner:
    def __init__(self, pass_fds: Sequence[int] = ()) -> None:
        self._pass_fds, self._warmed = pass_fds, False
        self._launch()

    @property
    def support(self) -> Support:
        return self._found

    @cached_property
    def _found(self) -> Support:
        return Support(**self._receive())

    def run(self, job: Job, check: Callable[[], None]) -> JobResult:
        self.start(job)
        assert self._process.stdout
        reply = select.poll()  # `select` itself stops at descriptor 1,024
        reply.register(self._process.stdout, select.POLLIN)
        try:
            while not reply.poll(1000 * _POLL_SECONDS):
                check()
        except BaseException:
            with suppress(InfrastructureError):
                self.cancel()
            raise
        return self._result()

    def warm_up(self, warm_start: WarmStart) -> bool:
        self._revive()
        if not self._warmed:
            self._send(json.dumps([asdict(warm_start)]))
            self._warmed = bool(self._receive()["ready"])
        return self._warmed

    def start(self, job: Job) -> None:
        self._revive()
        self._send(job.encode())

    def cancel(self) -> JobResult:
        self._send("")
        return self._result()

    def close(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(BrokenPipeError):
                assert pipe
                pipe.close()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _launch(self) -> None:
        # Its own session keeps Ctrl-C from it: Jumar decides when trials end.
        self._process = subprocess.Popen(
            python_calling("jumar._sandbox.supervisor"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"}
            | {"PYTHONUTF8": "1"},
            cwd="/",
            start_new_session=True,
            pass_fds=self._pass_fds,
        )

    def _revive(self) -> None:
        if self._process.poll() is not None:
            self.close()
            vars(self).pop("_found", None)
            self._warmed = False
            self._launch()

    def _result(self) -> JobResult:
        result = JobResult(**self._receive())
        if result.ending == "not_started":
            raise InfrastructureError(f"a process could not be started ({result.log})")
        return result

    def _send(self, line: str) -> None:
        self._found  # noqa: B018 - its first line must be read before any reply
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the reply will be missing, and that says so
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise InfrastructureError(
                f"the process that starts trials ended with status {self._process.wait()}"
            )
        message: dict[str, Any] = json.loads(line)
        return message
