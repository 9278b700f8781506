"""The `Measure` of a cluster. No fault of a node's counts against a candidate."""

import secrets
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from jumar._cluster.file_cache import Piece
from jumar._cluster.manifest import pack
from jumar._cluster.pool import NodeLost, Pool, Remote
from jumar._cluster.tunnel import TunnelRequest, forward
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.protocols import Meter, Outcome, TrialRequest
from jumar._kernel.task import Task
from jumar._kernel.usage import COST
from jumar._models.gateway.server import Gateway, GatewaySession
from jumar._sandbox.runner import RunnerFactory
from jumar._trials.advice import advice
from jumar._trials.blanking import BlankedMeter
from jumar._trials.environment import TrialEnvironment
from jumar._trials.project import TaskProject
from jumar._trials.slots import is_timed
from jumar._trials.spending import CountingMeter
from jumar._trials.traces import with_calls

_BATCH_BYTES = 32 << 20
_FROM_OUTSIDE = tuple(f"ended by {s.name} " for s in (signal.SIGKILL, signal.SIGTERM))
_LAST_WORDS_SECONDS = 1.0
_TRUSTED_FAILURES = 2
_OPEN_NETWORK = "With the network open, trials could reach the Ray cluster itself."
_MOVED = "Timed trials had to move to another node, so times from before and after do not compare."


class RayMeasure:
    def __init__(
        self,
        task: Task,
        environment: TrialEnvironment,
        pool: Pool,
        gateway: Gateway | None,
        new_runner: RunnerFactory,
    ) -> None:
        self.environment, self._timed = environment, is_timed(environment.snapshot)
        self.slots = 1 if self._timed else pool.shape.slots
        self._task, self._pool, self._gateway = task, pool, gateway
        self._manifest, self._blobs = pack(task, environment, new_runner)
        self._name = secrets.token_hex(3)
        self._sending: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._caveats: dict[str, None] = {}
        self._proven: set[tuple[str, str]] = set()
        """Nodes and splits, where the original has run. Its tests count as a split."""
        self._failures: Counter[Remote] = Counter()
        self._used: set[str] = set()
        self.project = TaskProject(environment, probes=False)
        if environment.snapshot.config.network:
            self._caveats[_OPEN_NETWORK] = None

    def verify(self, meter: Meter) -> list[str]:
        """Each worker also verifies its own node, before its first trial."""
        self.environment.snapshot.check_links()
        for note in self.environment.notes:
            meter.warn(note)
        while True:
            with suppress(NodeLost), self._pool.worker(meter) as remote:
                self._open(remote, meter)
                return list(self._caveats)

    def explain(self, failure: Outcome) -> str:
        return advice(failure, self.environment)

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        began, group = time.monotonic(), (self._name, order.seed) if order.for_verdict else None
        with self._pool.worker(meter, self._name if self._timed else group) as remote:
            self._open(remote, meter)
            started = time.monotonic()
            outcome = self._trial(remote, order, meter)
            took = time.monotonic() - started
            if any(sign in (outcome.reason or "") for sign in _FROM_OUTSIDE):
                # A node that is shutting down may end its trials first, and live to tell of it.
                meter.sleep(_LAST_WORDS_SECONDS)
                outcome = self._trial(remote, order, meter)
            self._rule_out_the_node(remote, order, outcome, meter)
        self._used.add(remote.node)
        if self._timed and len(self._used) > 1:
            self._caveats[_MOVED] = None
        waited = outcome.waited + time.monotonic() - began - took
        return replace(outcome, node=remote.node, waited=waited)

    def _rule_out_the_node(
        self, remote: Remote, order: TrialRequest, outcome: Outcome, meter: Meter
    ) -> None:
        """A node that lacks a library, or whose GPU has died, would fail all that it was given. So
        a failure counts only if the original runs there too, or did so not long ago."""
        original, place = self._task.original, (remote.node, "test" if order.test else order.split)
        self._failures[remote] = 0 if outcome.status == "ok" else self._failures[remote] + 1
        if outcome.status == "ok":
            self._proven |= {place} if order.files == original else set()
            return
        if order.default_timeout is None:
            return  # it has run nowhere yet, and preflight will say so
        suspect = order.files == original or self._failures[remote] > _TRUSTED_FAILURES
        if place in self._proven and not suspect:
            return
        for flip in (1, 2):
            again = replace(order, files=original, seed=order.seed ^ flip)
            trial = self._trial(remote, again, meter)
            if trial.status == "ok":
                self._proven.add(place)
                self._failures[remote] = 0
                return
        raise InputError(
            f"The original fails on the node {remote.host}, so no candidate can be measured there. "
            f"{trial.reason} Give every node the same libraries and shared paths, then resume."
        )

    def _trial(self, remote: Remote, order: TrialRequest, meter: Meter) -> Outcome:
        work = partial(remote.do, meter, "measure", self._name, order)
        if not self._gateway:
            return cast(Outcome, work())
        gateway = self._gateway
        billed = CountingMeter(BlankedMeter(meter, self.environment.secrets))
        with gateway.admit(billed) as session, _relaying(remote, gateway, session, billed):
            outcome: Outcome = work(check=session.check)
        if session.faults and outcome.status == "timeout":
            raise session.faults[-1]
        if refused := session.refused():
            return Outcome(status="invalid", reason=refused, log=outcome.log)
        outcome = replace(outcome, metrics={**outcome.metrics, COST: billed.spent})
        return with_calls(outcome, billed, order, self._task, self.environment.secrets)

    def _open(self, remote: Remote, meter: Meter) -> None:
        if self._name in remote.tasks:
            return
        with self._sending[remote.node]:
            missing = remote.do(meter, "missing", list(self._blobs))
            for batch in _batches({blob: self._blobs[blob] for blob in missing}):
                remote.do(meter, "take", batch)
        remote.do(meter, "open", self._name, self._manifest)
        self._caveats |= dict.fromkeys(remote.do(meter, "verify", self._name))
        remote.tasks.add(self._name)


@contextmanager
def _relaying(
    remote: Remote, gateway: Gateway, session: GatewaySession, billed: CountingMeter
) -> Iterator[None]:
    """Answer the trial's calls to models, for as long as it lasts."""
    over = threading.Event()

    def answer(request: TunnelRequest) -> None:
        billed.counting = request.own
        response = forward(request, gateway.server_port, session)
        if not over.is_set():
            remote.actor.answer.remote(request.number, response)

    def listen() -> None:
        with suppress(JumarError):  # the trial's own wait will hear of a lost node
            while not over.is_set():
                for request in remote.get(remote.actor.requests.remote()):
                    threading.Thread(target=answer, args=[request], daemon=True).start()

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        over.set()
        while listener.is_alive():  # or it might take the next trial's first request
            remote.actor.stop_listening.remote()
            listener.join(0.05)


def _batches(files: dict[str, Path]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for blob, path in files.items():
        with path.open("rb") as file:
            last = False
            while not last:
                data = file.read(_BATCH_BYTES)
                batch.append((blob, data, last := len(data) < _BATCH_BYTES))
                if (size := size + len(data)) >= _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
    if batch:
        yield batch
