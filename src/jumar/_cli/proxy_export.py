"""`jumar proxy export`."""

import typer

app = typer.Typer()
