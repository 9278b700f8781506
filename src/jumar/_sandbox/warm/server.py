"""The warm process: the task's own interpreter, with its libraries imported. It forks for each job.

It runs none of the task's code, and of a job it learns only the exit status and what it used.
If anything here fails, it simply ends, and the spawner starts jobs cold.
"""

import gc
import json
import os
import resource
import signal
import socket
import sys

from jumar._sandbox import linux
from jumar._sandbox.confine import prepare
from jumar._sandbox.job import Job, Support, WarmStart
from jumar._sandbox.launch import Pipes, entering
from jumar._sandbox.warm.preload import preload
from jumar._sandbox.warm.reset import SavedState
from jumar._sandbox.warm.run_script import Program


def main(bare: set[str], path: list[str], descriptor: int) -> None:
    """`bare` and `path` are the modules and the search path that the interpreter began with."""
    linux.die_with_parent(signal.SIGKILL)
    given, supported = json.load(open(0, closefd=False))  # noqa: SIM115
    warm_start, system = WarmStart(**given), Support(**supported)
    sys.path[:] = path
    for name in [n for n in sys.modules if n.partition(".")[0] in ("jumar", "nono_py")]:
        del sys.modules[name]
    program = Program(lambda: saved.leave())
    groups = preload(warm_start.modules, bare, warm_start.readable)
    saved = SavedState(groups, path)
    inherited = {id(m) for one in [sys.modules, *(s.modules for s in groups)] for m in one.values()}
    inherited.remove(id(sys.modules["__main__"]))
    prepare(warm_start.readable)
    for stream in range(3):  # the spawner waits for the end of this output
        os.dup2(null := os.open(os.devnull, os.O_RDWR), stream)
        os.close(null)
    sys.dont_write_bytecode = True  # a workspace is thrown away
    gc.freeze()  # or a child's first collection would copy every page
    job, pipes = _fork_for_each(socket.socket(fileno=descriptor))
    assert job.script
    with entering(job, system, pipes):
        saved.reset(job.env, job.script)
    program.run(job.script, inherited)


def _fork_for_each(channel: socket.socket) -> tuple[Job, Pipes]:
    """Returns only in a child."""
    channel.send(b"ready")
    while attached := channel.recvmsg(64, socket.CMSG_SPACE(16))[1]:
        descriptors = list(memoryview(attached[0][2]).cast("i"))
        if (pid := os.fork()) == 0:
            channel.close()
            with open(descriptors[0], "rb", buffering=0) as orders:
                return Job.decode(orders.read()), Pipes(*descriptors[1:])
        for descriptor in descriptors:
            os.close(descriptor)
        channel.send(b"%d" % pid)
        sys.modules["resource"] = resource  # or `wait4` would search the path for it
        _, status, usage = os.wait4(pid, 0)
        del sys.modules["resource"]
        microseconds = 1e6 * (usage.ru_utime + usage.ru_stime)
        channel.send(b"%d %d %d" % (status, usage.ru_maxrss, microseconds))
    os._exit(0)
