"""`jumar report` and `jumar view`."""

import sys
from contextlib import suppress
from pathlib import Path

from typer import Typer

import jumar
from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag

app = Typer()

_FORMS = ".html: the page. .md: a summary. .csv: the candidates."
_PORTS = {"min": 0, "max": 65535}


@command(app, {"output": Flag(Path, "FILE", _FORMS, Path("report.html"), ("-o",))})
def report(run: o.Run = None, *, output: Path) -> None:
    """Write a report that you can send to someone."""
    jumar.report(output, run)
    print(f"Wrote {output}")


@command(app, {"port": Flag(int, None, "Default: any that is free.", 0, bounds=_PORTS)})
def view(run: o.Run = None, *, port: int) -> None:
    """Serve the report on this machine, live while the run goes on."""
    from jumar._report.view import Viewer
    from jumar._runs.folder import find_run

    with suppress(KeyboardInterrupt):
        folder = find_run(run, Path())
        with Viewer(folder.root, port) as viewer:
            print(f"{viewer.url}/{folder.id}", flush=True)
            print(f"All runs are at {viewer.url}/. Ctrl-C stops the server.", file=sys.stderr)
            viewer.serve_forever()
