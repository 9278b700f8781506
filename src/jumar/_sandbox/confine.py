"""Confining the current process, for good. The only module that knows `nono-py`."""

import os
import sys
import types
from collections.abc import Callable

from jumar._sandbox import linux
from jumar._sandbox.job import Grants, Support

# nono_py's audit module imports pydantic, which would be most of a spawner's start-up time and
# memory. Only the spawner's own process imports this module, and it has no use for audits.
sys.modules.setdefault("nono_py.audit", types.ModuleType("nono_py.audit"))

import nono_py  # noqa: E402

LINUX = sys.platform == "linux"
_prepared: list[tuple[list[str], nono_py.CapabilitySet]] = []


def support() -> Support:
    """Found by trying, in children that are thrown away."""
    if not nono_py.is_supported():
        return Support(problem=nono_py.support_info().details)
    plain = Support(problem=None)
    if problem := _attempt(lambda: confine(Grants(), plain)):
        return Support(problem=problem)
    if not LINUX:
        return Support(problem=None, ports=True, signals=True)
    abi = nono_py.detect_abi()
    return Support(
        problem=None,
        namespaces=_attempt(lambda: linux.enter_namespaces([], [])) is None,
        ports=abi.has_network,
        signals=abi.has_scoping,
    )


def prepare(read: list[str]) -> None:
    """Before forking: do the work once for all children whose grants begin with these."""
    _prepared[:] = [(read, _allow(nono_py.CapabilitySet(), read, nono_py.AccessMode.READ))]


def confine(grants: Grants, system: Support) -> None:
    paths = [*grants.read, *grants.write]
    # A private /dev/shm would hide anything that was granted beneath the real one.
    if system.namespaces and not any(p.startswith(f"{linux.SHARED_MEMORY}/") for p in paths):
        sockets = [path for path in linux.listening_sockets() if path not in grants.write]
        linux.enter_namespaces(grants.write, sockets, grants.layers)
        if grants.thread_names:
            linux.open_own_proc()
    # For root with no mount namespace, granting /proc would open up the kernel's own settings.
    proc = grants.thread_names and not os.access("/proc/sys/kernel/core_pattern", os.W_OK)
    fitting = [(done, ready) for done, ready in _prepared if grants.read[: len(done)] == done]
    done, allowed = fitting[0] if fitting else ([], nono_py.CapabilitySet())
    _allow(allowed, grants.read[len(done) :], nono_py.AccessMode.READ)
    _allow(allowed, [*grants.write, *["/proc"] * proc], nono_py.AccessMode.READ_WRITE)
    if not grants.network:
        allowed.block_network()
        for port in grants.ports:
            (allowed.allow_tcp_connect_port if LINUX else allowed.allow_localhost_port)(port)
    if LINUX:
        linux.drop_capabilities()
        nono_py.apply_seccomp(allowed)
    else:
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


def _attempt(action: Callable[[], None]) -> str | None:
    """Do something irreversible in a child. Returns its error, if any."""
    read, write = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            action()
        except Exception as error:
            os.write(write, str(error).encode())
            os._exit(1)
        os._exit(0)
    os.close(write)
    with open(read, "rb") as pipe:
        message = pipe.read().decode()
    status = os.waitpid(pid, 0)[1]
    return message or f"the attempt ended with status {status}" if status else None
