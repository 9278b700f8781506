"""A reply's lines, and what every form needs in order to read them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Protocol

from jumar._kernel.edits.operations import Operation, Unusable
from jumar._kernel.task import Files

MAX_BLOCKS = 1000
FENCE = re.compile(r"( {0,8})(`{3,}+|~{3,}+)\s*+([^`]*)")  # possessive, to stay linear
Read = tuple[list[Operation], int]
"""Operations, and the number of the first line after them."""


@dataclass
class ReplyLines:
    text: str
    files: Files
    read_nested: Callable[[str, str | None], list[Operation]]
    """Reads a patch that is an argument of a tool call, given the call's path."""
    fence: str = ""
    """The mark of the fence that is open around the edits being read."""
    blocks: int = 0

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def offsets(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    @cached_property
    def known(self) -> set[str]:
        """The lines of the files, stripped."""
        return {line.strip() for text in self.files.values() for line in text.split("\n")} - {""}

    def line(self, at: int) -> str:
        return self.lines[at] if 0 <= at < len(self.lines) else ""

    def count_block(self) -> None:
        """Each block costs a pass over a file, and a model that is stuck repeats one endlessly."""
        self.blocks += 1
        if self.blocks > MAX_BLOCKS:
            raise Unusable(f"The reply has too many blocks; the limit is {MAX_BLOCKS:,}.")


class Form(Protocol):
    def opens(self, at: int) -> bool:
        """Whether an edit of this form starts on that line."""

    def read(self, at: int, path: str | None) -> Read:
        """Reads it. `path` is the file that the text before it names."""
