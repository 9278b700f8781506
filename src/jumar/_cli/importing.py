"""`jumar import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from jumar._cli import options as o
from jumar._cli.exit import emit, handled


def import_(
    path: Annotated[
        Path, typer.Argument(help="The task's folder, or the file of settings in it to use.")
    ] = Path(),
    as_json: o.Json = False,
) -> None:
    """Add a jumar.toml to an OpenEvolve, ShinkaEvolve or autoresearch task."""
    from jumar._cli.render import say
    from jumar._import.importing import import_task

    with handled(as_json):
        done = import_task(path)
        if as_json:
            return emit(done.to_dict())
        added = dict.fromkeys("".join(name.partition("/")[:2]) for name in done.written)
        say((f"Imported from {done.tool}.", "bold green"), f" Added {' and '.join(added)}.")
        if done.not_honoured:
            say(("Not honoured:", "bold"))
        for reason in dict.fromkeys(done.not_honoured.values()):
            names = [name for name, why in done.not_honoured.items() if why == reason]
            say(("  - ", "yellow"), f"{', '.join(names)}. {reason}")
        say(("Notes:", "bold"))
        for note in done.notes:
            say(("  - ", "yellow"), note)
        return say(f"Next: jumar check {shlex.quote(str(path if path.is_dir() else path.parent))}")
