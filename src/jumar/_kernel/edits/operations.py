"""What a reply asks for, whatever form it came in. A path is None where the reply gave none."""

from dataclasses import dataclass, field


class Unusable(Exception):
    """An edit cannot be applied. The message is for the model, and says what to do instead."""


@dataclass(frozen=True)
class Write:
    """All of a file's text."""

    path: str
    text: str


@dataclass(frozen=True)
class Fenced:
    """A fenced block, which may be a whole file or only an illustration."""

    path: str | None
    text: str
    language: str
    lead: str
    """The line before it."""
    headed: bool
    """Whether the path stood alone, and was not just mentioned in a sentence."""


@dataclass(frozen=True)
class Replacement:
    path: str | None
    search: list[str]
    replace: list[str]
    line: int | None = None
    """Where the text starts in the parent, from 0. It only chooses among several matches."""


@dataclass(frozen=True)
class Substitution:
    """A replacement of characters, as tool calls give it, and not of lines."""

    path: str | None
    old: str
    new: str
    count: int | None = 1
    """None for every occurrence."""


@dataclass
class Hunk:
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's sign (` `, `-` or `+`) and text."""
    line: int | None = None
    """Where the header says that it starts, from 0."""
    anchors: list[str] = field(default_factory=list)
    """Lines that come before it in the file, outermost first."""
    at_end: bool = False

    def without(self, sign: str) -> list[str]:
        return [text for mark, text in self.lines if mark != sign]


@dataclass(frozen=True)
class Patch:
    path: str | None
    hunks: list[Hunk]


@dataclass(frozen=True)
class FinalNewline:
    path: str | None
    present: bool


@dataclass(frozen=True)
class Delete:
    path: str


@dataclass(frozen=True)
class Copy:
    path: str
    source: str


@dataclass(frozen=True)
class Mode:
    path: str
    executable: bool


Partial = Replacement | Substitution | Patch
Operation = Write | Fenced | Partial | FinalNewline | Delete | Copy | Mode


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def text_of(lines: list[str]) -> str:
    return "\n".join(lines) + "\n" if lines else ""
