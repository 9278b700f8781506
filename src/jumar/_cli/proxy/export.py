"""`jumar proxy export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jumar._cli import options as o
from jumar._cli.exit import emit, handled
from jumar._kernel.errors import InputError

app = typer.Typer()


class Tool(StrEnum):
    LM_EVAL = "lm-eval"
    INSPECT = "inspect"


@app.command()
def export(
    file: Annotated[Path, Argument(help="A proxy that `jumar proxy build` wrote.")],
    to: Annotated[Tool, Option(help="The tool that will run the items.")],
    task: Annotated[
        str | None,
        Option(metavar="NAME", help="lm-eval's task, if the items are bare numbers."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Print a proxy's items, as the value of lm-eval's --samples or Inspect's --sample-id."""
    from jumar._proxy.items.exporting import inspect_sample_ids, lm_eval_samples
    from jumar._proxy.items.stored import Proxy

    with handled(as_json):
        if task and to is Tool.INSPECT:
            raise InputError("--task is only for lm-eval. Leave it out.")
        items = Proxy.read(file).items
        if to is Tool.LM_EVAL:
            flag, value = "--samples", lm_eval_samples(items, task)
        else:
            flag, value = "--sample-id", inspect_sample_ids(items)
        emit({"flag": flag, "value": value}) if as_json else print(value)
