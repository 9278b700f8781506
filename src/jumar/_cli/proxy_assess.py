"""`jumar proxy assess` and `audit`."""

import typer

app = typer.Typer()
