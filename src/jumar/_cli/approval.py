"""Asking the user, at the terminal, whether a new candidate may run."""

import os
from collections.abc import Iterator

from rich.console import Console

from jumar._cli import render
from jumar._kernel.errors import InputError


def ask(idea: str, diff: str, console: Console) -> bool:
    render.say(("A new candidate: ", "bold"), idea, console=console)
    render.diff_lines(diff.removesuffix("\n").split("\n"), console)
    while True:
        console.print("Run it? [y/n] ", end="", markup=False, highlight=False)
        if (answer := b"".join(_line()).strip().lower()) in (b"y", b"yes", b"n", b"no"):
            return answer.startswith(b"y")


def _line() -> Iterator[bytes]:
    """Unbuffered: a thread that still waits on `sys.stdin` would hold up Python's exit."""
    while (byte := os.read(0, 1)) != b"\n":
        if not byte:
            raise InputError("--approve needs answers on standard input. Use `jumar resume` there.")
        yield byte
