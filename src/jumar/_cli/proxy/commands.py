"""`jumar proxy`."""

from typer import Typer

from jumar._cli.proxy import assess, items, run

app = Typer(help="Cheap evaluators that rank models as costly ones do.", no_args_is_help=True)

for part in (items, assess, run):
    app.add_typer(part.app)
