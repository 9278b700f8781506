"""How a command ends: its JSON, or one message and an exit status."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from jumar._kernel.errors import InputError, JumarError


def emit(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


@contextmanager
def handled(as_json: bool) -> Iterator[None]:
    """Turns each way of ending into one message and an exit status."""
    try:
        yield
        return
    except (JumarError, OSError) as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as interrupt:
        message, status = f"Interrupted. {interrupt}".strip(), 130
    from jumar._secrets.text import blank
    from jumar._text import escape_controls

    message = blank(message)
    print(escape_controls(message if status == 130 else f"Error: {message}"), file=sys.stderr)
    if as_json:
        emit({"error": message})
    raise typer.Exit(status)
