"""`jumar bench`."""

import typer

app = typer.Typer(help="Compare agents and models on suites of tasks.", no_args_is_help=True)
