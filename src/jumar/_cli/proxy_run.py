"""`jumar proxy freeze`, `run` and `research`."""

import typer

app = typer.Typer()
