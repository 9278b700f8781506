"""Runs as `sitecustomize` in a trial's Python: logs each call that seeds a generator, and moves
the seed if it is a fixed one. Without JUMAR_REDRAW in the environment, it changes no seed.

That Python may be an old one, and every process pays for this file, so it imports next to nothing.
Libraries are patched as the program imports them.
"""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType, ModuleType
    from typing import Any

SMALL, NEAR = 100_000, 1024
"""A seed counts as fixed if it is small, or just above a number in the source, like `SEED + rank`.
Others were derived, from JUMAR_SEED or a generator. No moved seed is small, so none moves twice."""
_MOST_VALUES, _MOST_SITES = 3, 200
_GO_BETWEENS = ("random", "sklearn.utils.validation")
_STANDARD = os.path.dirname(os.__file__) + os.sep


class Orders:
    """What JUMAR_REDRAW says: a word and its argument on each line."""

    def __init__(self, text: str) -> None:
        lines = [line.partition(" ")[::2] for line in text.split("\n")]
        self.listed, one = set(lines), dict(lines)
        self.log, self.root, self.seed = one["log"], one["root"], int(one["seed"])
        self.moves = "move" in one
        self.literals = [int(number) for number in one["literals"].split()]
        self.logged: dict[str, set[int]] = {}
        self.sources: dict[str, list[bytes]] = {}

    def is_fixed(self, value: int) -> bool:
        known = 0 <= value < SMALL or any(0 <= value - one < NEAR for one in self.literals)
        return known and not 0 <= value - self.seed < NEAR

    def redrawn(self, seed: Any, via: str, caller: FrameType) -> Any:
        numbers = _numbers(seed)
        if not numbers or not (place := self.place(caller)):
            return seed
        (library, path, line, text), value = place, max(numbers, key=abs)
        via = library or via
        site = f"{_digest(f'{via} {path} {text}'.encode(errors='replace')):x}"
        # A line that preflight never saw may be a spared one that a candidate has edited.
        spared = ("spare", site) in self.listed or (
            ("known", site) not in self.listed and ("like", f"{via} {value}") in self.listed
        )
        fixed = not isinstance(seed, (str, bytes)) and all(map(self.is_fixed, numbers))
        moved = fixed and self.moves and not spared
        seen = self.logged.setdefault(site, set())
        if value not in seen and len(seen) < _MOST_VALUES and len(self.logged) <= _MOST_SITES:
            seen.add(value)
            self.write(f"{site}\t{via}\t{path}\t{line}\t{value}\t{fixed:d}\t{moved:d}\n")
        if not moved:
            return seed
        first = SMALL + (numbers[0] + self.seed) % (2**31 - 2 * SMALL)
        return [first, *numbers[1:]] if isinstance(seed, (list, tuple)) else first

    def place(self, frame: FrameType | None) -> tuple[str, str, int, str] | None:
        """The library that is seeding, if any; and the program's file, line and code that led to
        it. None for what a library does as it is imported, or does again on a device."""
        library = ""
        while frame:
            file, module = frame.f_code.co_filename, frame.f_globals.get("__name__") or ""
            if file.startswith("<frozen importlib") or module.startswith("torch.cuda"):
                return None
            if "-packages" + os.sep in file or file.startswith((_STANDARD, "<frozen")):
                library = library or ("" if module in _GO_BETWEENS else module)
            elif frame.f_globals is not globals():
                path = os.path.abspath(file)
                inside = path.startswith(self.root + os.sep)
                name = path[len(self.root) + 1 :] if inside else os.path.basename(path)
                text = f"{frame.f_code.co_name} {self.line(path, frame.f_lineno)!r}"
                return library, name, frame.f_lineno, text
            frame = frame.f_back
        return library, "", 0, ""

    def line(self, path: str, number: int) -> bytes:
        if path not in self.sources:
            try:
                with open(path, "rb") as file:
                    self.sources[path] = file.read().splitlines()
            except OSError:
                self.sources[path] = []
        return b"".join(self.sources[path][number - 1 : number]).strip()

    def write(self, text: str) -> None:
        try:
            with open(self.log, "ab", buffering=0) as log:
                log.write(text.encode(errors="replace"))
        except OSError:  # a process with fewer rights than the trial
            pass


class Seeder(_thread._local):
    """Passes calls on with their seed redrawn. One seeding may make others, which are left be."""

    orders: Orders | None = None
    busy = False

    def call(self, real: Callable[..., Any], via: str, args: Any, named: Any, at: int) -> Any:
        if self.busy or not (orders := self.read_orders()):
            return real(*args, **named)
        self.busy, caller = True, sys._getframe(1)
        try:
            if len(args) > at:
                args = (*args[:at], orders.redrawn(args[at], via, caller), *args[at + 1 :])
            for name in {"seed", "entropy", "a"}.intersection(named):
                named[name] = orders.redrawn(named[name], via, caller)
            return real(*args, **named)
        finally:
            self.busy = False

    @classmethod
    def read_orders(cls) -> Orders | None:
        """A process that is forked for a trial gets them only after it has started."""
        if not cls.orders and (text := os.environ.get("JUMAR_REDRAW")):
            cls.orders = Orders(text)
        return cls.orders


_seeder = Seeder()


def _numbers(seed: Any) -> list[int]:
    if isinstance(seed, (str, bytes)):
        return [_digest(seed.encode(errors="replace") if isinstance(seed, str) else seed)]
    try:
        return [one.__index__() for one in (seed if isinstance(seed, (list, tuple)) else [seed])]
    except (AttributeError, TypeError):
        return []


def _digest(data: bytes) -> int:
    return int.from_bytes(data, "big") % 0xD6E8FEB86659FD93


def _function(real: Any, via: str, at: int = 0) -> Any:
    def seeding(*args: Any, **named: Any) -> Any:
        return _seeder.call(real, via, args, named, at)

    module, _, name = via.rpartition(".")
    seeding.__module__, seeding.__name__, seeding.__qualname__ = module, name, name
    seeding.__doc__, vars(seeding)["__wrapped__"] = real.__doc__, real
    return seeding


def _class(real: Any, via: str) -> Any:
    """Stands for a compiled class. Calling it gives an instance of the real one."""

    class StandIn(type):
        def __call__(cls, *args: Any, **named: Any) -> Any:
            return _seeder.call(real if cls is made else super().__call__, via, args, named, 0)

        def __instancecheck__(cls, instance: object) -> bool:
            return type.__instancecheck__(real if cls is made else cls, instance)

        def __subclasscheck__(cls, subclass: type) -> bool:
            return type.__subclasscheck__(real if cls is made else cls, subclass)

    members = {"__module__": via.rpartition(".")[0], "__doc__": real.__doc__}
    if type(real) is not type:  # its own metaclass would clash with this one
        return real
    made = StandIn(real.__name__, (real,), members)
    return made


def _method(owner: type, name: str, via: str) -> None:
    """In place, even in a compiled class, so that its instances stay what they are."""
    seeding = _function(getattr(owner, name), via, 1)
    try:
        setattr(owner, name, seeding)
    except TypeError:
        import ctypes
        import gc

        gc.get_referents(vars(owner))[0][name] = seeding
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _wrap(module: Any, prefix: str, wrapper: Callable[[Any, str], Any], names: str) -> None:
    for name in names.split():
        if hasattr(module, name):
            setattr(module, name, wrapper(getattr(module, name), f"{prefix}.{name}"))


def _random(module: Any) -> None:
    _method(module.Random, "seed", "random.Random")
    _wrap(module, "random", _function, "seed")


def _numpy(module: Any) -> None:
    _method(module.RandomState, "seed", "numpy.random.RandomState.seed")
    _wrap(module, "numpy.random", _function, "seed default_rng")
    classes = "RandomState SeedSequence MT19937 PCG64 PCG64DXSM Philox SFC64"
    _wrap(module, "numpy.random", _class, classes)


def _torch(module: Any) -> None:
    _method(module.Generator, "manual_seed", "torch.Generator.manual_seed")
    _wrap(module, "torch", _function, "manual_seed")
    module.random.manual_seed = module.manual_seed
    _wrap(module.cuda, "torch.cuda", _function, "manual_seed manual_seed_all")


_PATCHES: dict[str, Callable[[Any], None]] = {
    "random": _random,
    "numpy.random": _numpy,
    "torch": _torch,
    "jax.random": lambda module: _wrap(module, "jax.random", _function, "PRNGKey key"),
    "tensorflow": lambda module: _wrap(module.random, "tensorflow.random", _function, "set_seed"),
}


def _patch(module: ModuleType) -> None:
    try:  # noqa: SIM105 - contextlib would have to be imported
        _PATCHES[module.__name__](module)
    except (AttributeError, ImportError):  # the program's own module of that name
        pass


class Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _PATCHES:
            return None
        later: list[Any] = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later:
            if spec := hasattr(finder, "find_spec") and finder.find_spec(name, path, target):
                spec.loader = spec.loader and Loader(spec.loader)
                return spec
        return None


class Loader:
    def __init__(self, real: Any) -> None:
        self.real = real

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        _patch(sys.modules.get(module.__name__, module))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)


def _start() -> None:
    sys.meta_path.insert(0, Finder())
    for name in _PATCHES.keys() & sys.modules.keys():
        _patch(sys.modules[name])
    if orders := Seeder.read_orders():
        orders.write("")  # an empty log shows that Python got this far
    # Then the `sitecustomize` that this one hides. Another Jumar's would only patch all again.
    path, ours = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = others = [folder for folder in path if not folder.endswith("jumar-seeds")]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
        sys.path[:] = path if sys.path == others else [os.path.dirname(__file__), *sys.path]


if __name__ == "sitecustomize":
    _start()
