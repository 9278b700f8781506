"""`jumar proxy`."""

import typer

from jumar._cli import proxy_assess, proxy_export, proxy_items, proxy_run

app = typer.Typer(help="Cheap evaluators that rank models as dear ones do.", no_args_is_help=True)

for part in (proxy_items, proxy_export, proxy_assess, proxy_run):
    app.add_typer(part.app)
