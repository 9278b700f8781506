"""Running an agent's folder in the sandbox, where it can reach nothing but its `lab`."""

import json
import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jumar._kernel.errors import AgentFailed, AgentRefused, LabError
from jumar._kernel.protocols import EntryPoint, Serve
from jumar._sandbox.job import Job
from jumar._sandbox.runner import RunnerFactory
from jumar._trials.failures import ending_of, last_words
from jumar._trials.slots import cores

THINKING_SECONDS = 120.0
"""How long an agent may compute in one step. Time spent waiting on `lab` does not count."""
MEMORY = 4 << 30
MAX_MESSAGE_BYTES = 32 << 20
_POLL_SECONDS = 0.1
_STARTING = threading.Semaphore(cores())
"""Hundreds that started together would all be ready only when the last was."""
JobOn = Callable[[int], Job]
"""Gives the job that is the agent, given the descriptor of its channel."""


class SandboxedAgent:
    """One process for each step in flight, kept warm between steps."""

    def __init__(self, new_runner: RunnerFactory, job: JobOn, thinking: float | None) -> None:
        self._new_runner, self._job = new_runner, job
        self._thinking = min(thinking or THINKING_SECONDS, THINKING_SECONDS)
        self._idle: queue.SimpleQueue[_Process] = queue.SimpleQueue()

    def run(self, entry: EntryPoint, serve: Serve) -> int | None:
        try:
            process = self._idle.get_nowait()
        except queue.Empty:
            with _STARTING:
                process = self._start()
        try:
            ending = process.converse(entry, serve)
        except BaseException:
            process.close()
            raise
        self._idle.put(process)
        for key, error in (("failed", AgentFailed), ("refused", AgentRefused)):
            if key in ending:
                raise error(str(ending[key])[:2000].encode(errors="replace").decode())
        return ending["done"] if isinstance(ending["done"], int) else None

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _start(self) -> "_Process":
        return _Process(self._new_runner, self._job, self._thinking)


class RenewableAgent(SandboxedAgent):
    """For one short run after another. Its job must be `jumar._hosts.renewing_process`."""

    def renew(self) -> None:
        """Make it forget all that it has seen."""
        for process in [self._idle.get() for _ in range(self._idle.qsize())]:
            assert isinstance(process, _Renewable)
            process.renew()
            self._idle.put(process)

    def _start(self) -> "_Process":
        return _Renewable(self._new_runner, self._job, self._thinking)


class _Process:
    def __init__(self, new_runner: RunnerFactory, job: JobOn, thinking: float) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_POLL_SECONDS)
        self._buffer = bytearray()
        self._thinking, self._seconds_left = thinking, 0.0
        with theirs:
            self._runner = new_runner(pass_fds=[theirs.fileno()])
            self._runner.start(job(theirs.fileno()))

    def converse(self, entry: EntryPoint, serve: Serve) -> dict[str, Any]:
        """Serve calls until the agent returns or raises."""
        self._seconds_left = self._thinking
        self._send(entry, serve)
        while True:
            match self._receive(serve):
                case {"call": str(call), "arguments": dict(arguments)}:
                    try:
                        answer = {"value": serve(call, arguments)}
                    except LabError as error:
                        answer = {"error": str(error)}
                    self._send(answer, serve)
                case dict(ending) if ending.keys() & {"done", "failed", "refused"}:
                    return ending
                case _:
                    raise AgentFailed("The agent wrote something else than a call to its channel.")

    def close(self) -> None:
        self._socket.close()
        self._runner.close()

    def _send(self, message: object, serve: Serve) -> None:
        unsent = memoryview(json.dumps(message).encode() + b"\n")
        while unsent:
            unsent = unsent[self._in_time(self._socket.send, unsent, serve) :]

    def _receive(self, serve: Serve) -> object:
        while not self._buffer.endswith(b"\n"):
            self._buffer += self._in_time(self._socket.recv, 1 << 20, serve)
            if len(self._buffer) > MAX_MESSAGE_BYTES:
                raise AgentFailed(f"The agent sent more than {MAX_MESSAGE_BYTES >> 20} MB at once.")
        line, self._buffer = self._buffer, bytearray()
        with suppress(ValueError, RecursionError):
            return json.loads(line)
        return None

    def _in_time(self, transfer: Callable[[Any], Any], argument: object, serve: Serve) -> Any:
        while self._seconds_left > 0:
            began = time.monotonic()
            try:
                if result := transfer(argument):
                    return result
                raise self._death()
            except TimeoutError:
                serve("wait", {})  # raises if the run is ending
            except ConnectionError:
                raise self._death() from None
            finally:
                self._seconds_left -= time.monotonic() - began
        raise AgentFailed(f"The agent computed for over {self._thinking:g} s in one step.")

    def _death(self) -> AgentFailed:
        finished = self._runner.cancel()
        if finished.ending == "memory":
            return AgentFailed(f"The agent passed its memory limit of {MEMORY >> 30} GB.")
        return AgentFailed(f"The agent {ending_of(finished.code)}{last_words(finished.log)}")


class _Renewable(_Process):
    def __init__(self, new_runner: RunnerFactory, job: JobOn, thinking: float) -> None:
        super().__init__(new_runner, job, thinking)
        self._control = self._socket.dup()
        self.renew()

    def renew(self) -> None:
        """The last channel is closed only afterwards, so that its end is not taken for a crash."""
        last, (self._socket, theirs) = self._socket, socket.socketpair()
        self._socket.settimeout(_POLL_SECONDS)
        self._buffer.clear()
        with last, theirs, suppress(ConnectionError):  # the next step will find it dead
            socket.send_fds(self._control, [b"."], [theirs.fileno()])

    def close(self) -> None:
        self._control.close()
        super().close()
