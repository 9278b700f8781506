"""A call that seeds a generator, and the choice of which such calls to redraw."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Seeding:
    """As a trial logged it."""

    site: str
    """A digest of the file, the function, the line's text and `via`. Edits elsewhere keep it."""
    via: str
    """The seeding function; or the library's module, if the program's call led that to seed."""
    path: str
    """Empty in a thread or a worker that runs only a library's code."""
    line: int
    value: int
    fixed: bool = True
    """Whether the value looks like a constant, and so can be moved."""
    moved: bool = False

    def __str__(self) -> str:
        where = f"{self.path}, line {self.line}, through " * bool(self.path)
        return f"{self.value} ({where}{self.via})" if self.fixed else f"in {where}{self.via}"


@dataclass(frozen=True)
class Redraw:
    """Trials move every fixed seed by their own, but for those that are spared."""

    moved: tuple[Seeding, ...] = ()
    """The original's."""
    spared: tuple[Seeding, ...] = ()


def listed(calls: Iterable[Seeding], most: int = 3) -> str:
    names = [*{call.site: str(call) for call in reversed([*calls])}.values()][::-1]
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
