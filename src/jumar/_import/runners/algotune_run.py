"""Times solver.py against the task's reference, and checks its answers.

This process holds the seed, the clock and the checker, and never runs the solver. That runs in a
child, which is forked before any problem exists. The clock starts before the child gets a problem,
and stops when its whole answer is back, so no work can be moved out of the timing.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import decimal
import fractions
import glob
import hashlib
import importlib
import io
import json
import logging
import mmap
import os
import pickle
import signal
import socket
import sys
import tempfile
import time
import traceback
import types
from typing import IO, Any, Callable  # noqa: UP035 - for Python 3.9

SET_DUMPABLE, SET_CHILD_SUBREAPER, ALIGNMENT = 4, 36, 64


class Rejected(Exception):
    pass


def without_the_seed() -> int:
    """Start again with the seed in a pipe, which is read only once the solver has been forked."""
    if "SEED_PIPE" not in os.environ:
        start_again()
    return int(os.environ.pop("SEED_PIPE"))


def start_again() -> None:
    pipe, entry = os.pipe()
    os.write(entry, os.environ.get("JUMAR_SEED", "0").encode())
    os.set_inheritable(pipe, True)
    telling = ("JUMAR_SEED", "JUMAR_REDRAW", "JUMAR_PADDING")
    kept = {name: value for name, value in os.environ.items() if name not in telling}
    os.execve(
        sys.executable,
        [sys.executable, *sys.argv],
        {**kept, "SEED_PIPE": str(pipe), "PYTHONHASHSEED": "0"},
    )


def load_task(file: str) -> Any:
    class Task:
        def __init__(self, **_: Any) -> None:
            self.task_name = type(self).__name__

    base = types.ModuleType("AlgoTuneTasks.base")
    vars(base).update(Task=Task, register_task=lambda _: lambda made: made)
    module = types.ModuleType("algotune_task")
    sys.modules.update({base.__name__: base, module.__name__: module})
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    return Task.__subclasses__()[0]()


def load_solver() -> Any:
    sys.path.insert(0, os.getcwd())
    return importlib.import_module("solver").Solver()


def array(kind: str, shape: tuple[int, ...], order: Any, data: bytes) -> Any:
    import numpy

    return numpy.frombuffer(data, kind).reshape(shape, order=order)  # refuses Python objects


def objects(shape: tuple[int, ...], items: list[Any]) -> Any:
    import numpy

    return numpy.fromiter(items, object, len(items)).reshape(shape)


def scalar(kind: str, data: bytes) -> Any:
    return array(kind, (), "C", data)[()]


def sparse(form: Any, shape: tuple[int, int], *parts: Any) -> Any:
    import scipy.sparse

    return scipy.sparse.coo_matrix((parts[0], parts[1:]), shape=shape).asformat(form)


PLAIN: tuple[Any, ...] = (dict, list, tuple, set, frozenset, bytes, str, int, float, complex)
EXACT = (decimal.Decimal, fractions.Fraction)
OWN = (array, objects, scalar, sparse)
MAKERS: dict[str, Any] = {maker.__name__: maker for maker in (*PLAIN, *EXACT, range, *OWN)}


class PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if type(value) is complex or any(value is maker for maker in MAKERS.values()):
            return NotImplemented
        if numpy and isinstance(value, numpy.generic):
            return scalar, (value.dtype.str, value.tobytes())
        for kind in PLAIN:
            if isinstance(value, kind):
                return kind, (kind(value),)
        if isinstance(value, (*EXACT, range, pickle.PickleBuffer)):
            return NotImplemented
        if hasattr(value, "tocoo"):
            cells = value.tocoo()
            return sparse, (value.format, cells.shape, cells.data, cells.row, cells.col)
        if not numpy or not hasattr(value, "__array__"):
            raise TypeError(f"An answer must be plain data, but this has a {type(value).__name__}.")
        value = numpy.asarray(value)
        if value.dtype.hasobject:
            return objects, (value.shape, value.ravel().tolist())
        order = "F" if value.flags.f_contiguous else "C"
        flat = numpy.require(value.ravel(order), requirements="W").view("u1")
        return array, (value.dtype.str, value.shape, order, pickle.PickleBuffer(flat))


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in MAKERS:
            raise pickle.UnpicklingError(f"{name} is not plain data")
        return MAKERS[name]


def stored(problem: Any) -> IO[bytes]:
    """A file with no name. Its arrays lie apart, so that a child can use them without a copy."""
    file, buffers, spans = tempfile.TemporaryFile(), list[pickle.PickleBuffer](), []  # noqa: SIM115
    body = pickle.dumps(problem, 5, buffer_callback=buffers.append)
    for part in [memoryview(body), *(buffer.raw() for buffer in buffers)]:
        start = file.seek(-file.tell() % ALIGNMENT, os.SEEK_CUR)
        spans.append((start, start + file.write(part)))
    start = file.tell()
    pickle.dump(spans, file)
    file.seek(start)
    return file


def opened(descriptor: int) -> Any:
    with open(descriptor, "rb") as file:
        view = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
        body, *buffers = (view[start:end] for start, end in pickle.load(file))
    return pickle.loads(body, buffers=buffers)


class Child:
    """Makes its solver when it is first asked, and then answers one problem at a time."""

    def __init__(self, make: Callable[[], Any], close: list[int]) -> None:
        self.line, theirs = socket.socketpair()
        self.pid = os.fork()
        if self.pid:
            theirs.close()
            return
        try:
            for descriptor in (*close, self.line.detach()):
                os.close(descriptor)
            self._serve(make, theirs)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    @staticmethod
    def _serve(make: Callable[[], Any], line: socket.socket) -> None:
        solver = None
        while descriptors := socket.recv_fds(line, 1, 2)[1]:
            solver = solver or make()
            problem = opened(descriptors[0])
            answer = solver.solve(problem)
            back = socket.socket(fileno=descriptors[1])
            with back.makefile("wb") as file:
                PlainPickler(file, 5).dump(answer)
            back.shutdown(socket.SHUT_WR)
            back.close()
            del problem, answer
            line.send(b".")

    def timed(self, problem: Any) -> tuple[float, bytes]:
        back, theirs = socket.socketpair()
        with stored(problem) as file, back, theirs:
            chunks, began = [], time.perf_counter()
            socket.send_fds(self.line, [b"."], [file.fileno(), theirs.fileno()])
            theirs.close()
            while chunk := back.recv(1 << 18):
                chunks.append(chunk)
            seconds = time.perf_counter() - began
        if not self.line.recv(1):
            raise ChildProcessError
        return seconds, b"".join(chunks)

    def end(self) -> None:
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self.pid = 0


def end_descendants() -> None:
    """Orphans come to this process, so none is left to change the result."""
    with contextlib.suppress(ChildProcessError):
        while True:
            for listing in glob.glob("/proc/self/task/*/children"):
                with open(listing) as file:
                    for pid in file.read().split():
                        os.kill(int(pid), signal.SIGKILL)
            os.waitpid(-1, 0)


def objection(task: Any, problem: Any, answer: bytes) -> str | None:
    """Why the checker rejects an answer, if it does."""
    said = io.StringIO()
    logging.basicConfig(stream=said, level=logging.ERROR, format="%(message)s", force=True)
    try:
        if task.is_solution(problem, PlainUnpickler(io.BytesIO(answer)).load()):
            return None
    except Exception as error:
        said.write(f"{type(error).__name__}: {error}")
    return f"is_solution rejected an answer. {said.getvalue()[-300:]}".strip()


def measure(file: str, size: int, count: int, seed_pipe: int) -> dict[str, Any]:
    task = load_task(file)
    candidate = Child(load_solver, [seed_pipe])
    reference = Child(lambda: task, [seed_pipe, candidate.line.fileno()])
    try:
        seed = os.read(seed_pipe, 64)
        hashes = (hashlib.sha256(b"%s %d" % (seed, at)).digest() for at in range(count + 1))
        seeds = [int.from_bytes(each[:4], "big") >> 2 for each in hashes]
        problems = [task.generate_problem(size, random_seed=each) for each in seeds]
        # The reference goes first, so that nothing of the solver's can slow it down.
        theirs = [reference.timed(problem) for problem in problems]
        reference.end()
        ours = [candidate.timed(problem) for problem in problems]
    finally:
        reference.end()
        candidate.end()
        end_descendants()
    times = []
    for problem, (before, right), (after, answer) in [*zip(problems, theirs, ours)][1:]:  # noqa: B905
        if not (wrong := objection(task, problem, answer)):
            times.append((before, after))
        elif not objection(task, problem, right):
            raise Rejected(wrong)
    if not times:
        raise Rejected("is_solution rejects the reference's own answers to these problems.")
    before, after = (sum(side) / len(times) for side in zip(*times))  # noqa: B905
    return {"speedup": before / after, "solver_ms": 1e3 * after, "reference_ms": 1e3 * before}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--problems", type=int, required=True, help="after one to warm up")
    given, seed_pipe = parser.parse_args(), without_the_seed()
    if sys.platform == "linux":  # no child may read or change this process's memory
        ctypes.CDLL(None).prctl(SET_DUMPABLE, 0, 0, 0, 0)
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # The solver can write in this folder, so the checker must import nothing from it.
    sys.path[:] = [path for path in sys.path if not os.path.abspath(path).startswith(os.getcwd())]
    try:
        result = measure(given.task, given.size, given.problems, seed_pipe)
    except Rejected as error:
        result = {"speedup": 0, "error": str(error)}
    except (ChildProcessError, ConnectionError):
        os._exit(1)  # the child has said why
    with open(os.path.join(os.environ["JUMAR_OUT"], "result.json"), "x") as file:
        print(json.dumps(result), file=file)
    os._exit(0)


if __name__ == "__main__":
    main()
