"""Making a function a command: its groups of flags, and its message and exit status."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from jumar._cli.options import Flags, as_keywords
from jumar._cli.terminal import emit
from jumar._kernel.errors import InputError, JumarError
from jumar._text import escape_controls

Command = Callable[..., None]


def command(app: typer.Typer, *groups: Flags, **about: Any) -> Callable[[Command], Command]:
    """The groups' flags are listed where the function's `*` is, and reach it as keywords."""

    def register(function: Command) -> Command:
        @wraps(function)
        def call(**given: Any) -> None:
            try:
                function(**as_keywords(given))
            except KeyboardInterrupt as interrupt:
                _fail(f"Interrupted. {interrupt}".strip(), 130, given.get("as_json"))
            except (JumarError, OSError) as error:
                _fail(str(error), 2 if isinstance(error, InputError) else 1, given.get("as_json"))

        own = inspect.signature(function).parameters.values()
        flags = {name: flag for group in groups for name, flag in group.items()}
        parameters = [
            *(one for one in own if one.kind is one.POSITIONAL_OR_KEYWORD),
            *(flag.parameter(name) for name, flag in flags.items()),
            *(one for one in own if one.kind is one.KEYWORD_ONLY and one.name not in flags),
        ]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {one.name: one.annotation for one in parameters}
        return app.command(**about)(call)

    return register


def _fail(message: str, status: int, as_json: bool | None) -> None:
    from jumar._secrets.text import blank

    message = blank(message)
    print(escape_controls(message if status == 130 else f"Error: {message}"), file=sys.stderr)
    if as_json:
        emit({"error": message})
    raise typer.Exit(status)
