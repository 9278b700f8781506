"""The agents of inner runs. Starting a process would take longer than a short run does."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jumar._hosts.access import AgentHostFactory
from jumar._hosts.sandboxed import RenewableAgent
from jumar._kernel.protocols import AgentHost
from jumar._kernel.task import Files

_RENEWABLE = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


class WarmAgents:
    def __init__(self, hosts: AgentHostFactory, folder: Path, most: int) -> None:
        self._hosts, self._folder, self._most = hosts, folder, most
        self._idle: list[tuple[str, RenewableAgent, ExitStack]] = []
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, files: Files, thinking: float) -> Iterator[AgentHost]:
        """An agent that knows nothing of any earlier run."""
        if not _RENEWABLE:
            with self._hosts.host(self._folder, files, thinking) as cold:
                yield cold
            return
        key = json.dumps([files, thinking], sort_keys=True)
        with self._lock:
            if entry := next((one for one in self._idle if one[0] == key), None):
                self._idle.remove(entry)
        _, agent, stack = entry or self._start(key, files, thinking)
        with stack:
            yield agent
            agent.renew()
            with self._lock:
                self._idle.append((key, agent, stack.pop_all()))
                if len(self._idle) > self._most:
                    stack.push(self._idle.pop(0)[2])

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[2].close()

    def _start(
        self, key: str, files: Files, thinking: float
    ) -> tuple[str, RenewableAgent, ExitStack]:
        stack, main = ExitStack(), "jumar._hosts.renewing_process"
        host = self._hosts.host(self._folder, files, thinking, main, RenewableAgent)
        agent = stack.enter_context(host)
        assert isinstance(agent, RenewableAgent)
        return key, agent, stack
