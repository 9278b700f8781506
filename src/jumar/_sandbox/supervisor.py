"""The spawner's own process: it starts each job, watches it, and ends all that the job started.

Between jobs it has one thread, and it holds no secret, so it is safe to fork. It reads jobs as JSON
lines, and takes the end of its input as Jumar's death.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import closing, suppress
from dataclasses import asdict, replace

from jumar._sandbox import linux, process_tree
from jumar._sandbox.broker.broker import Broker, hear
from jumar._sandbox.capture import OutputLog, Sieve
from jumar._sandbox.confine import LINUX, broker_duties
from jumar._sandbox.container.starter import Contained
from jumar._sandbox.job import NEEDS_COLD, Ending, Job, JobResult, Support, WarmStart
from jumar._sandbox.launch import Cold, Pipes
from jumar._sandbox.loopback.forwarder import Forwarder
from jumar._sandbox.process_tree import Descendants, Tree
from jumar._sandbox.summaries import Divergence, Printed
from jumar._sandbox.support import support
from jumar._sandbox.warm.starter import Warm

_POLL_SECONDS = 0.1
_CHUNK = 1 << 16
_MOST_UNREAD, _MOST_CHUNKS = 32 << 20, 100_000


def main() -> None:
    if LINUX:
        linux.adopt_orphans()
    system = support()
    cold, warm = Cold(system), None
    with suppress(ConnectionError):
        _reply(asdict(system))
        for line in sys.stdin.buffer:
            # An empty line is a cancellation that came too late; half a line, Jumar's death.
            if not line.strip() or not line.endswith(b"\n"):
                continue
            if warm and not warm.alive:
                warm.close()
                warm = None
            if line.startswith(b"["):
                warm = warm or Warm(WarmStart(**json.loads(line)[0]), system)
                if not warm.ready:
                    warm.close()
                    warm = None
                _reply({"ready": bool(warm)})
                continue
            job = Job.decode(line)
            if job.container:
                with closing(Contained(job.container)) as inside, Forwarder() as forwarder:
                    result = _run(job, inside, inside, forwarder)
                _reply(vars(result))
                continue
            starter = warm if warm and job.script else cold
            _reply(vars(_run_brokered(job, system, starter, warm.pid if warm else None)))
    if warm:
        warm.close()
    os._exit(0)


def _reply(message: object) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def _run_brokered(job: Job, system: Support, starter: Cold | Warm, spared: int | None) -> JobResult:
    if not (job.confined and (duties := broker_duties(job.grants, system))):
        with Forwarder() as forwarder:
            return _run(job, starter, Descendants(spared), forwarder)
    try:
        broker = Broker(job.grants, duties)
    except OSError as error:
        return JobResult(ending="not_started", code=127, seconds=0, log=str(error))
    with broker:
        return _run(replace(job, grants=broker.grants), starter, Descendants(spared), broker)


def _run(
    job: Job, starter: Cold | Warm | Contained, tree: Tree, server: Broker | Forwarder
) -> JobResult:
    channel = [end.detach() for end in socket.socketpair()]
    (out, err, trouble), theirs = zip(os.pipe(), os.pipe(), channel, strict=True)
    peak = process_tree.PeakMemory(tree)
    pid = starter.start(job, Pipes(*theirs))
    for descriptor in theirs:
        os.close(descriptor)
    if job.stdin is not None:
        os.close(job.stdin)  # so that the other end sees the job's death
    with socket.socket(fileno=trouble) as child:  # closes as the job starts
        stamp, _, problem = hear(child, server).partition("\n")
    log, streams = OutputLog(), [out, err]
    sieves = {stream: Sieve(job.watch, job.keep) for stream in streams}
    divergence, printed = Divergence(job.watch[:1]), Printed(job.watch[:1])

    unread: list[tuple[int, bytes]] = []

    def catch_up() -> None:
        for stream, chunk in unread:
            sieves[stream].add(chunk)
            if job.hashed and stream == out:
                printed.add(chunk)
        unread.clear()

    def drain(ready: list[int]) -> None:
        """A job waits while its pipe is full, so what is slow is put off until its clock stops."""
        for stream in [stream for stream in streams if stream in ready]:
            chunk, before = os.read(stream, _CHUNK), log.size
            log.add(chunk)
            unread.append((stream, chunk))
            if job.watch:
                divergence.add(chunk, stream == err)
            if log.size // _MOST_UNREAD > before // _MOST_UNREAD or len(unread) > _MOST_CHUNKS:
                catch_up()
            if not chunk:
                streams.remove(stream)

    began = float(stamp) if stamp else time.monotonic()
    ending: Ending | None = "not_started" if problem else None
    ended, next_poll = None, began + _POLL_SECONDS
    try:
        while not ending:
            wait = max(next_poll - time.monotonic(), 0)
            ready = select.select([0, starter.bell, *streams], [], [], wait)[0]
            now = time.monotonic()
            drain(ready)
            if starter.bell in ready and (ended := starter.collect(pid)):
                ending = "memory" if job.memory and ended.memory > job.memory else "exited"
            if not ending and 0 in ready:
                ending = "cancelled"
            if not ending and now >= next_poll:
                # A warm job is charged for its imports, or it could pass here and fail when cold.
                used = now - began + min(starter.head_start, (job.timeout or 0) / 4)
                if isinstance(starter, Warm):
                    process_tree.reap()
                ending = process_tree.over_limit(job, used, log.size, tree)
                if job.stop_diverged and divergence.plain:
                    ending = ending or "diverged"
                peak.poll()
                next_poll = time.monotonic() + _POLL_SECONDS
    finally:
        seconds = time.monotonic() - began
        tree.end(pid, leader_alive=not ended)
    if isinstance(starter, Warm) and not ended:
        starter.collect(pid)  # it had to be killed, and the warm process will tell of its end
    while streams and (ready := select.select(streams, [], [], tree.lag)[0]):
        drain(ready)
    catch_up()
    os.close(out)
    os.close(err)
    cpu_seconds, largest = tree.usage()
    if ending == "exited" and job.memory and largest > job.memory:
        ending = "memory"
    code = ended.code if ended else -signal.SIGKILL.value
    if ending == "exited" and sieves[out].overflowed:
        ending = "output"
    if isinstance(starter, Warm) and code == -NEEDS_COLD:
        ending = "needs_cold"
    return JobResult(
        ending=ending,
        code=code,
        seconds=seconds,
        log=f"{problem} {log.text()}".strip() if problem else log.text(),
        lines=sieves[out].lines(),
        error_lines=[] if sieves[err].overflowed else sieves[err].lines(),
        printed=printed.digest(),
        not_finite=divergence.seen,
        cpu_seconds=cpu_seconds + (ended.cpu_seconds if ended else 0),
        memory=max(peak.bytes, largest, ended.memory if ended else 0),
    )
