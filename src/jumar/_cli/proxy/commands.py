"""`jumar proxy`."""

import typer

from jumar._cli.proxy import assess, export, items, run

app = typer.Typer(help="Cheap evaluators that rank models as dear ones do.", no_args_is_help=True)

for part in (items, export, assess, run):
    app.add_typer(part.app)
