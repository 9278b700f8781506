"""Jumar's slots on a cluster that the user started: one actor each, replaced when it is lost."""

import itertools
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from jumar._cluster.sizing import SlotSize
from jumar._cluster.worker import Worker, WorkResult, build
from jumar._kernel.errors import InfrastructureError, InputError, JumarError
from jumar._kernel.protocols import Meter

# Under `uv run`, Ray would upload the whole working folder, with the ledger and any `.env`.
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
# Or a thread that outlived the connection would have Ray start a cluster of its own.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
except ModuleNotFoundError:
    raise InputError('--ray needs the `ray` extra. Install Jumar as "jumar[ray]".') from None

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 15
_QUIET_WAIT_SECONDS = 20
_SAME_JUMAR = "Install the driver's own release of Jumar in the environment that Ray runs in."


class NodeLost(InfrastructureError):
    pass


@contextmanager
def connected(address: str) -> Iterator[list[dict[str, float]]]:
    """Gives each node's resources. A connection that the caller's program has made is left open."""
    ours = not ray.is_initialized()
    if ours:
        _connect(address)
    try:
        yield [node["Resources"] for node in _living_nodes()]
    finally:
        if ours:
            ray.shutdown()


def _living_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def _connect(address: str) -> None:
    """Given `local`, Ray would start a cluster; given a closed port, it would try for minutes."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            place = urlsplit(f"//{address}")
            if "/" in address or not place.port:
                raise ValueError("an address is HOST:PORT, or `auto`")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        with chdir("/"):  # or workers would import from the task's folder
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address}: {error}. Jumar starts none. Run it on one "
            "of the cluster's nodes, with the address that `ray start --head` printed."
        ) from None
    finally:
        if signal.getsignal(signal.SIGTERM) != handler:
            signal.signal(signal.SIGTERM, handler)


@dataclass(eq=False)
class Remote:
    """The driver's handle on one `Worker`."""

    actor: Any
    node: str
    host: str
    tasks: set[str] = field(default_factory=set)
    """Those that it has opened."""
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def do(
        self, meter: Meter, verb: str, *given: Any, check: Callable[[], None] | None = None
    ) -> Any:
        """If `check` raises meanwhile, the work is ended first."""
        pending = self.actor.work.remote(number := next(self._numbers), verb, *given)
        try:
            while not ray.wait([pending], timeout=_POLL_SECONDS)[0]:
                (check or meter.check)()
        except BaseException:
            self.actor.cancel.remote(number)
            if not ray.wait([pending], timeout=_GRACE_SECONDS)[0]:
                ray.kill(self.actor)
            raise
        report: WorkResult = self.get(pending)
        for text in report.warnings:
            meter.warn(text)
        if report.error:
            raise type(report.error)(f"On the node {self.host}: {report.error}")
        return report.value

    def get(self, pending: Any) -> Any:
        try:
            return ray.get(pending)
        except RayTaskError as error:
            raise JumarError(f"Jumar failed on the node {self.host}: {error}") from None
        except RayError:
            raise NodeLost(f"a worker on the node {self.host} was lost") from None


class Pool:
    def __init__(self, size: SlotSize) -> None:
        self.shape, self._build = size, build()
        self._changed = threading.Condition()
        self._starting: dict[Any, Any] = {}
        self._idle: list[Remote] = []
        self._busy: set[Remote] = set()
        self._homes: dict[Hashable, str] = {}
        for _ in range(size.slots):
            self._start()

    @contextmanager
    def worker(self, meter: Meter, group: Hashable = None) -> Iterator[Remote]:
        """Wait for a free one. All with the same `group` get the same node, while it lasts."""
        remote = self._acquire(meter, group)
        try:
            yield remote
        except NodeLost:
            # Ray may not know yet, but its idle neighbours are most likely gone too.
            alive = {node["NodeID"] for node in _living_nodes()} - {remote.node}
            with self._changed:
                for lost in [remote, *(r for r in self._idle if r.node not in alive)]:
                    self._replace(lost)
            raise
        finally:
            with self._changed:
                if remote in self._busy:
                    self._busy.remove(remote)
                    self._idle.append(remote)
                self._changed.notify_all()

    def close(self) -> None:
        actors = [remote.actor for remote in [*self._idle, *self._busy]]
        closing = [actor.close.remote() for actor in actors]
        ray.wait(closing, num_returns=len(closing), timeout=_GRACE_SECONDS) if closing else None
        for actor in [*actors, *self._starting.values()]:
            ray.kill(actor)

    def _acquire(self, meter: Meter, group: Hashable) -> Remote:
        began = time.monotonic()
        while True:
            with self._changed:
                self._welcome()
                nodes = {remote.node for remote in [*self._idle, *self._busy]}
                home = self._homes.get(group)
                if free := [r for r in self._idle if r.node == home or home not in nodes]:
                    self._idle.remove(free[0])
                    self._busy.add(free[0])
                    if group is not None:
                        self._homes[group] = free[0].node
                    return free[0]
                self._changed.wait(_POLL_SECONDS)
            meter.check()
            if not nodes and time.monotonic() - began > _QUIET_WAIT_SECONDS:
                meter.warn(f"Waiting for the cluster to have room for a slot of {self.shape}.")

    def _start(self) -> None:
        kind = ray.remote(Worker).options(
            num_cpus=self.shape.cpus,
            num_gpus=self.shape.gpus,
            memory=self.shape.reserved or None,
            max_concurrency=8,
            scheduling_strategy="SPREAD",
            # Ray would kill the spawner before that could end its trial's processes.
            runtime_env={"env_vars": {"RAY_kill_child_processes_on_worker_exit": "0"}},
        )
        actor = kind.remote(self.shape)
        self._starting[actor.hello.remote()] = actor  # type: ignore[attr-defined]

    def _welcome(self) -> None:
        waiting = list(self._starting)
        ready = ray.wait(waiting, num_returns=len(waiting), timeout=0)[0] if waiting else ()
        for greeting in ready:
            try:
                theirs, node, host = ray.get(greeting)
            except RayError as error:
                if isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False):
                    cause = str(error).strip().splitlines()[-1]
                    raise InputError(f"A node cannot run Jumar ({cause}). {_SAME_JUMAR}") from None
                del self._starting[greeting]
                self._start()
                continue
            if theirs != self._build:
                raise InputError(f"The node {host} has another Jumar. {_SAME_JUMAR}")
            self._idle.append(Remote(self._starting.pop(greeting), node, host))

    def _replace(self, remote: Remote) -> None:
        self._busy.discard(remote)
        with suppress(ValueError):
            self._idle.remove(remote)
        ray.kill(remote.actor)
        self._start()
