"""`jumar proxy build` and `predict`."""

import typer

app = typer.Typer()
