"""`jumar report` and `jumar view`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import jumar
from jumar._cli import options as o
from jumar._cli.exit import handled


def report(
    run: o.Run = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=".html: the page. .md: a summary. .csv: the candidates.",
        ),
    ] = Path("report.html"),
) -> None:
    """Write a report that you can send to someone."""
    with handled(as_json=False):
        jumar.report(output, run)
        print(f"Wrote {output}")


def view(
    run: o.Run = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any that is free.")] = 0,
) -> None:
    """Serve the report on this machine, live while the run goes on."""
    from jumar._report.view import Viewer
    from jumar._runs.folder import find_run

    with handled(as_json=False), suppress(KeyboardInterrupt):
        folder = find_run(run, Path())
        with Viewer(folder.root, port) as viewer:
            print(f"{viewer.url}/{folder.id}", flush=True)
            print(f"All runs are at {viewer.url}/. Ctrl-C stops the server.", file=sys.stderr)
            viewer.serve_forever()
