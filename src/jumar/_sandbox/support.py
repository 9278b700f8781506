"""What this system can enforce: found by trying, in children that are thrown away."""

import os
import socket
from collections.abc import Callable
from dataclasses import replace

from jumar._sandbox import linux
from jumar._sandbox.broker import seccomp
from jumar._sandbox.broker.broker import Broker, hear
from jumar._sandbox.broker.seccomp import Duties
from jumar._sandbox.broker.shared_memory import remove_abandoned
from jumar._sandbox.confine import LINUX, confine, offered
from jumar._sandbox.job import Grants, Support
from jumar._sandbox.loopback.namespace import enter_network


def support() -> Support:
    system = offered()
    if problem := system.problem or _attempt(lambda channel: confine(Grants(), system, channel)):
        return Support(problem=problem)
    if not LINUX:
        return system
    if not _attempt(_use_namespaces):
        return replace(system, namespaces=True, loopback="namespace")
    namespaces = not _attempt(lambda _: linux.enter_namespaces([], []))
    remove_abandoned()
    with Broker(Grants(), Duties.FILES) as broker:
        problem = _attempt(_use_broker, broker)
    if problem and not namespaces:
        return Support(
            problem="it allows no mount namespace, and Jumar cannot answer a trial's system "
            f"calls instead ({problem}). Allow user namespaces; or seccomp's user "
            "notification, with kernel.yama.ptrace_scope at 0 or 1"
        )
    brokered = system.ports and not problem
    return replace(system, namespaces=namespaces, loopback="broker" if brokered else None)


def _use_namespaces(channel: int) -> None:
    linux.enter_namespaces([], [])
    enter_network([], channel)
    seccomp.limit_sockets(Duties.NONE)


def _use_broker(channel: int) -> None:
    """Have it hand over a descriptor, and read a path from this process's memory."""
    linux.drop_capabilities()
    seccomp.install(channel, Duties.FILES)
    with socket.socket(socket.AF_UNIX) as made:
        os.chmod(f"/proc/self/fd/{made.fileno()}", 0o600)


def _attempt(action: Callable[[int], None], broker: Broker | None = None) -> str | None:
    """Do something irreversible in a child. Returns its error, if any."""
    ours, theirs = socket.socketpair()
    if (pid := os.fork()) == 0:
        try:
            action(theirs.fileno())
        except Exception as error:
            os.write(theirs.fileno(), str(error).encode())
            os._exit(1)
        os._exit(0)
    theirs.close()
    with ours:
        message = hear(ours, broker)
    status = os.waitpid(pid, 0)[1]
    return message or f"the attempt ended with status {status}" if status else None
