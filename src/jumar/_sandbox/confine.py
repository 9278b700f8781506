"""Confining the current process, for good. The only module that knows `nono-py`."""

import os
import sys
import types

from jumar._sandbox import linux
from jumar._sandbox.broker import seccomp
from jumar._sandbox.broker.seccomp import Duties
from jumar._sandbox.job import Grants, Support
from jumar._sandbox.loopback.namespace import enter_network

# nono_py's audit module imports pydantic, which would be most of a spawner's start-up time and
# memory. Only the spawner's own process imports this module, and it has no use for audits.
sys.modules.setdefault("nono_py.audit", types.ModuleType("nono_py.audit"))

import nono_py  # noqa: E402

LINUX = sys.platform == "linux"
_prepared: list[tuple[list[str], nono_py.CapabilitySet]] = []


def offered() -> Support:
    """What the system says that it has, before any of it is tried."""
    if not nono_py.is_supported():
        return Support(problem=nono_py.support_info().details)
    return Support(problem=None, ports=not LINUX or nono_py.detect_abi().has_network)


def prepare(read: list[str]) -> None:
    """Before forking: do the work once for all children whose grants begin with these."""
    _prepared[:] = [(read, _allow(nono_py.CapabilitySet(), read, nono_py.AccessMode.READ))]


def broker_duties(grants: Grants, system: Support) -> Duties:
    """A private /dev/shm would hide anything that was granted beneath the real one."""
    inside = (path.startswith(f"{linux.SHARED_MEMORY}/") for path in (*grants.read, *grants.write))
    files = LINUX and (not system.namespaces or any(inside))
    wanted = grants.loopback and not grants.network and system.loopback and system.ports
    tcp = wanted and (files or system.loopback == "broker")
    return (Duties.FILES if files else Duties.NONE) | (Duties.TCP if tcp else Duties.NONE)


def confine(grants: Grants, system: Support, channel: int) -> None:
    """Whatever the spawner must serve for the job goes over `channel`."""
    duties = broker_duties(grants, system)
    own_loopback = Duties.TCP in duties
    if LINUX and Duties.FILES not in duties:
        sockets = [path for path in linux.listening_sockets() if path not in grants.write]
        linux.enter_namespaces(grants.write, sockets, grants.layers)
        if grants.thread_names:
            linux.open_own_proc()
        if grants.loopback and not grants.network and system.loopback == "namespace":
            enter_network(grants.ports, channel)
            own_loopback = True
    # For root with no mount namespace, granting /proc would open up the kernel's own settings.
    proc = grants.thread_names and not os.access("/proc/sys/kernel/core_pattern", os.W_OK)
    fitting = [(done, ready) for done, ready in _prepared if grants.read[: len(done)] == done]
    done, allowed = fitting[0] if fitting else ([], nono_py.CapabilitySet())
    _allow(allowed, grants.read[len(done) :], nono_py.AccessMode.READ)
    _allow(allowed, [*grants.write, *["/proc"] * proc], nono_py.AccessMode.READ_WRITE)
    if not grants.network and not own_loopback:
        allowed.block_network()
        for port in grants.ports:
            (allowed.allow_tcp_connect_port if LINUX else allowed.allow_localhost_port)(port)
    if LINUX:
        linux.drop_capabilities()
        linux.keep_to_own_sockets(grants.write)
        nono_py.apply_seccomp(allowed)
        if own_loopback:
            seccomp.limit_sockets(duties)
        if Duties.TCP in duties:
            linux.deny_tcp(grants.write)
    else:
        allowed.platform_rule("(allow ipc-posix-sem*)")  # multiprocessing's locks and queues
        nono_py.apply(allowed)


def _allow(
    allowed: nono_py.CapabilitySet, paths: list[str], mode: nono_py.AccessMode
) -> nono_py.CapabilitySet:
    for path in paths:
        if os.path.isdir(path):
            allowed.allow_path(path, mode)
        elif os.path.exists(path):
            allowed.allow_file(path, mode)
    return allowed
