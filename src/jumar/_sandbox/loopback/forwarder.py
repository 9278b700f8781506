"""Carrying connections from a job's network namespace to the machine's own loopback."""

import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

_MOST_AT_ONCE = 256
"""More wait their turn, so that a job cannot use up the spawner's descriptors."""
_CHUNK = 1 << 16


class Forwarder(ExitStack):
    """For one job. Once it is closed, all its threads have ended."""

    def __init__(self) -> None:
        super().__init__()
        self._room, self._lock = threading.Semaphore(_MOST_AT_ONCE), threading.Lock()
        self._open: set[socket.socket] = set()
        self._threads: list[threading.Thread] = []
        self._closing = False
        self.callback(self._stop)

    def start(self, listener: int) -> None:
        self._spawn(self._accept, socket.socket(fileno=listener))

    def _accept(self, listener: socket.socket) -> None:
        with ExitStack() as stack, suppress(OSError):
            self._track(listener, stack)
            while self._room.acquire():
                self._spawn(self._carry, listener.accept()[0])

    def _carry(self, inner: socket.socket) -> None:
        with ExitStack() as stack, suppress(OSError):
            stack.callback(self._room.release)
            self._track(inner, stack)
            outer = self._track(socket.socket(), stack)
            outer.connect(inner.getsockname())
            request = threading.Thread(target=_copy, args=(inner, outer))
            request.start()
            _copy(outer, inner)
            request.join()

    def _spawn(self, work: Callable[[socket.socket], None], end: socket.socket) -> None:
        with self._lock:
            thread = threading.Thread(target=work, args=(end,))
            thread.start()
            self._threads = [*(one for one in self._threads if one.is_alive()), thread]

    def _track(self, end: socket.socket, stack: ExitStack) -> socket.socket:
        stack.callback(self._forget, end)
        with self._lock:
            if self._closing:
                raise ConnectionAbortedError
            self._open.add(end)
        return end

    def _forget(self, end: socket.socket) -> None:
        with self._lock:
            self._open.discard(end)
            end.close()

    def _stop(self) -> None:
        with self._lock:
            self._closing = True
            for end in self._open:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
        while alive := [thread for thread in self._threads if thread.is_alive()]:
            alive[0].join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(_CHUNK):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
