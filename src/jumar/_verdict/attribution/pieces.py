"""A change as pieces that can each be left out."""

import difflib
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from jumar._kernel.edits.classify import parse_python
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Version

MOST_PIECES = 24


@dataclass(frozen=True)
class Hunk:
    path: str
    start: int
    end: int
    """The lines of the original that it replaces."""
    lines: tuple[str, ...] | None
    """None deletes the file."""
    step: int = 0
    """The candidate whose edit made it."""


Piece = tuple[Hunk, ...]


class Pieces:
    """Of the change from the original to `candidate`: one for each hunk and step."""

    def __init__(self, state: State, candidate: int) -> None:
        self._state, self._whole = state, state.version(candidate)
        self._edits = [(step, _edit(state, step)) for step in _steps(state, candidate)]
        self._candidate, self._order = candidate, dict[Hunk, int]()
        found = [piece for item in state.changes(candidate).items() for piece in self._of(*item)]
        self.all = _at_most(MOST_PIECES, found)

    def version(self, chosen: Collection[int]) -> Version:
        files = self._applied([hunk for at in chosen for hunk in self.all[at]])
        return Version(files, {p: mode for p, mode in self._whole.modes.items() if p in files})

    def steps(self, chosen: Collection[int]) -> list[int]:
        return sorted({hunk.step for at in chosen for hunk in self.all[at]})

    def kinship(self, user: int, used: int) -> int:
        """A guess, from the source alone, at whether one piece needs another."""
        new = self._words(used) - self._known_words(used)
        return 4 * bool(new & self._words(user)) + (self.steps([user]) == self.steps([used]))

    def _words(self, at: int) -> set[str]:
        return _words("\n".join(line for hunk in self.all[at] for line in hunk.lines or ()))

    def _known_words(self, at: int) -> set[str]:
        original = self._state.task.original
        return _words("\n".join(original.get(hunk.path, "") for hunk in self.all[at]))

    def _applied(self, hunks: Sequence[Hunk]) -> dict[str, str]:
        files = dict(self._state.task.original)
        for path in {hunk.path for hunk in hunks}:
            lines, new, done = files[path].split("\n") if path in files else [], list[str](), 0
            own = [hunk for hunk in hunks if hunk.path == path]
            if own[0].lines is None:
                del files[path]
                continue
            for hunk in sorted(own, key=lambda one: self._order[one]):
                new += [*lines[done : hunk.start], *(hunk.lines or ())]
                done = hunk.end
            files[path] = "\n".join([*new, *lines[done:]])
        return files

    def _of(self, path: str, text: str | None) -> Iterator[Piece]:
        """A hunk that is only blank lines, or that breaks the syntax alone, joins a neighbour."""
        old = self._state.task.original.get(path)
        if old is None or text is None:
            lines = None if text is None else tuple(text.split("\n"))
            hunks = [self._blamed(Hunk(path, 0, 0, lines), (old or "").split("\n")[:1])]
        else:
            hunks = [*self._hunks(path, old.split("\n"), text.split("\n"))]
        self._order |= {hunk: at for at, hunk in enumerate(hunks)}
        pieces, held = list[Piece](), list[Hunk]()
        for hunk in hunks:
            held.append(hunk)
            alone = self._applied(held).get(path)
            blank = None not in (alone, old) and (alone or "").split() == (old or "").split()
            if not blank and (_parses(path, alone) or not _parses(path, text)):
                pieces, held = [*pieces, tuple(held)], []
        if held:
            pieces[-1:] = [(*(pieces[-1] if pieces else ()), *held)]
        return iter(pieces)

    def _hunks(self, path: str, old: list[str], new: list[str]) -> Iterator[Hunk]:
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(old) > 2000)
        for kind, start, end, first, last in matcher.get_opcodes():
            if kind == "equal":
                continue
            whole = Hunk(path, start, end, tuple(new[first:last]))
            pairs = [*zip(old[start:end], new[first:last], strict=False)]
            if end - start == last - first and all(
                _setting(a) == _setting(b) != "" for a, b in pairs
            ):
                for at, (before, after) in enumerate(pairs, start):
                    yield self._blamed(Hunk(path, at, at + 1, (after,)), [before])
                continue
            runs = self._by_step(path, new[first:last])
            if start < end or len({*runs}) < len(runs):
                yield self._blamed(whole, old[start:end])
            else:
                yield from (replace(whole, lines=lines, step=step) for step, lines in runs)

    def _by_step(self, path: str, lines: list[str]) -> list[tuple[int, tuple[str, ...]]]:
        """A blank line goes with the line before it."""
        steps = [self._author(path, f"+{line}") if line.strip() else 0 for line in lines]
        for at, step in enumerate(steps):
            steps[at] = step or (steps[at - 1] if at else next(filter(None, steps), 0))
        runs = itertools.groupby(zip(steps, lines, strict=True), lambda pair: pair[0])
        return [(step or self._candidate, tuple(line for _, line in run)) for step, run in runs]

    def _blamed(self, hunk: Hunk, removed: list[str]) -> Hunk:
        signed = [f"+{line}" for line in hunk.lines or ()] + [f"-{line}" for line in removed]
        steps = (self._author(hunk.path, line) for line in signed if line[1:].strip())
        return replace(hunk, step=next(filter(None, steps), self._candidate))

    def _author(self, path: str, signed: str) -> int:
        return next((step for step, edit in self._edits if (path, signed) in edit), 0)


def _steps(state: State, candidate: int) -> Iterator[int]:
    """The latest first. A candidate that only carried other edits stands for those."""
    while candidate:
        proposal = state.proposals[candidate]
        carried = proposal.tags.get("added") if proposal.tags.get("role") == "carry" else None
        known = range(1, candidate)
        yield from (c for c in carried if c in known) if isinstance(carried, list) else [candidate]
        candidate = proposal.parent or 0


def _edit(state: State, step: int) -> set[tuple[str, str]]:
    old, new = state.files(state.proposals[step].parent or 0), state.files(step)
    found = set[tuple[str, str]]()
    for path in (path for path in {*old, *new} if old.get(path) != new.get(path)):
        before, after = ({*side.get(path, "").split("\n")} for side in (old, new))
        found |= {(path, f"+{line}") for line in after - before}
        found |= {(path, f"-{line}") for line in before - after}
    return found


def _at_most(most: int, pieces: list[Piece]) -> list[Piece]:
    """Neighbours are joined: first those of one step, then the nearest."""

    def distance(at: int) -> tuple[bool, bool, int]:
        one, other = pieces[at][-1], pieces[at + 1][0]
        return one.step != other.step, one.path != other.path, abs(other.start - one.end)

    while len(pieces) > most:
        at = min(range(len(pieces) - 1), key=distance)
        pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
    return pieces


def _setting(line: str) -> str:
    """The name that a line such as `rate = 1` or `"rate": 1,` sets."""
    found = re.match(r"""\s*(?:#define\s+(\w+)|["']?([\w.-]+)["']?\s*[=:])""", line)
    return found[1] or found[2] if found else ""


def _words(text: str) -> set[str]:
    return {*re.findall(r"[A-Za-z_]\w*", text)}


def _parses(path: str, text: str | None) -> bool:
    try:
        return not (path.endswith(".py") and text) or bool(parse_python(text or ""))
    except (SyntaxError, ValueError, RecursionError):
        return False
