"""Printing. Nothing printed here is read as markup or as terminal commands."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from jumar._text import escape_controls

if TYPE_CHECKING:  # `rich` is imported on first use, so that `--help` is quick
    from rich.console import Console

Styled = str | tuple[str, str]
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def emit(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


def say(*parts: Styled, console: "Console | None" = None) -> None:
    from rich.console import Console
    from rich.text import Text

    pieces = [
        escape_controls(p) if isinstance(p, str) else (escape_controls(p[0]), p[1]) for p in parts
    ]
    console = console or Console()
    console.print(Text.assemble(*pieces), soft_wrap=not console.is_terminal)


def diff_lines(diff: str, console: "Console | None" = None, most: int | None = None) -> None:
    from rich.console import Console
    from rich.text import Text

    console = console or Console()
    for line in diff.removesuffix("\n").split("\n")[:most]:
        text = Text(escape_controls(line.removesuffix("\r")), _DIFF_STYLES.get(line[:1], ""))
        console.print(text, soft_wrap=True)


def bullets(lines: Iterable[str]) -> None:
    for line in lines:
        say(("  - ", "yellow"), line)


def table(heads: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Prints nothing if there are no rows."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(
        *(Column(Text(escape_controls(h)), overflow="fold") for h in heads),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        drawn.add_row(*(Text("" if cell is None else escape_controls(str(cell))) for cell in row))
    if drawn.row_count:
        Console().print(drawn)


def section(heads: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    if rows:
        table(heads, rows)
        say("")


def figure(value: float | None, digits: int = 3, missing: str = "-") -> str:
    return missing if value is None else f"{value:.{digits}f}"
