"""Running `script.py` or `-m module` in an interpreter that has already started, and ending it."""

import atexit
import ctypes
import gc
import io
import os
import runpy
import sys
import weakref
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_exit = ctypes.PyDLL(None).exit


def new_main() -> ModuleType:
    """The warm process's own is beyond the collector's reach, so its globals would never end."""
    main, old = ModuleType("__main__"), vars(sys.modules["__main__"])
    vars(main).update({name: value for name, value in old.items() if name.startswith("__")})
    sys.modules["__main__"] = main
    return main


class Program:
    def __init__(self, last: Callable[[], None]) -> None:
        """`last` is called once the program's own threads and exit handlers have run."""
        self._last = last
        self._status: int | None = None
        self._inherited: Collection[int] = ()
        atexit.register(self._end)  # before any library's, so it runs after theirs

    def run(self, script: list[str], inherited: Collection[int]) -> None:
        """As the interpreter runs its own arguments. `inherited` are the ids of the modules
        that are not the program's own."""
        self._inherited, main = inherited, vars(sys.modules["__main__"])
        try:
            if script[0] == "-m":
                runpy._run_module_as_main(script[1])  # type: ignore[attr-defined]
            else:
                file = os.path.join(os.getcwd(), script[0])
                loader = SourceFileLoader("__main__", file)
                main.update(__file__=file, __cached__=None, __loader__=loader)
                exec(compile(loader.get_data(file), file, "exec", dont_inherit=True), main)
            self._status = 0
        except SystemExit as ending:
            self._status = ending.code if isinstance(ending.code, int) else ending.code is not None
            raise
        except Exception as error:
            frames = error.__traceback__ and error.__traceback__.tb_next  # less this method's own
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            self._status = 1
            sys.exit(1)

    def _end(self) -> None:
        """Threads are joined and exit handlers have run. What is left is to tear the modules down:
        only the program's own, since doing so to the rest would copy all their pages to no end."""
        if self._status is None:
            return
        self._last()
        own = [name for name, module in sys.modules.items() if id(module) not in self._inherited]
        _flush([sys.stdout, sys.stderr])
        gc.collect()  # as Python does; it orders each file before its buffer, for the next one
        taken = (sys.modules.pop(name) for name in own)
        modules = [weakref.ref(module) for module in taken if type(module) is ModuleType]
        gc.collect()
        for module in reversed(modules):
            if survivor := module():
                vars(survivor).update(dict.fromkeys(vars(survivor).keys() - {"__builtins__"}))
        gc.collect()
        # Files that were never closed. The collector lists only what was made since the fork.
        _flush([*(x for x in gc.get_objects() if type(x) in _BUFFERED), sys.stdout, sys.stderr])
        _exit(self._status & 0xFF)


def _flush(files: list[Any]) -> None:
    for file in files:
        with suppress(Exception):
            file.flush()
