"""A process that imports an agent's libraries once, and then forks a fresh agent when asked.

It never runs the agent's code. Its input is a socket, on which each new agent's channel arrives.
Nothing of the last agent is then left, so that no run can learn from the one before.
"""

import ctypes
import gc
import importlib
import os
import select
import shutil
import signal
import socket
from contextlib import suppress
from pathlib import Path

from jumar._hosts import process
from jumar._sandbox import linux
from jumar._sandbox.bytecode import imported_by

_SET_DUMPABLE = 4


def main() -> None:
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    linux.adopt_orphans()
    sources = [file.read_text(errors="replace") for file in Path().glob("*.py")]
    for name in ["jumar._kernel.constants.space", *imported_by(sources)]:
        with suppress(Exception):  # the agent will meet the same error itself
            importlib.import_module(name)
    gc.freeze()
    control = socket.socket(fileno=0)
    while channels := socket.recv_fds(control, 1, 1)[1]:
        _forget()
        if (child := os.fork()) == 0:
            os.dup2(channels[0], control.detach())
            os.close(channels[0])
            return process.main()
        ended = linux.open_process(child)
        if control.fileno() not in select.select([ended, control.fileno()], [], [])[0]:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os._exit(status if status >= 0 else 128 - status)
        os.close(ended)
        os.close(channels[0])
    return None


def _forget() -> None:
    with suppress(ChildProcessError):
        while True:
            for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
                os.kill(int(pid), signal.SIGKILL)
            os.waitpid(-1, 0)
    for path in Path.home().iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
