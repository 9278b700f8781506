"""`jumar judge`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jumar._cli import options as o
from jumar._cli.exit import handled
from jumar._kernel.errors import InputError


def judge(
    base: Annotated[str, Argument(help="The git revision to start from.")] = "HEAD",
    change: Annotated[
        str | None, Argument(help="The revision to judge. Default: the working tree.")
    ] = None,
    task: Annotated[Path, Option(metavar="DIR", help="Default: this folder.")] = Path(),
    edit: o.Edit = None,
    command: o.Eval = None,
    metric: o.Metric = None,
    minimize: o.Minimize = False,
    maximize: o.Maximize = False,
    gate: Annotated[
        bool, Option("--fail-unless-improved", help="Exit with 1 on any other verdict.")
    ] = False,
    human: Annotated[
        str | None,
        Option(metavar="DURATION", help="Record it as a person's attempt, of this long."),
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="If trials call the run's.")] = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Judge a change that is already made, with no search."""
    from jumar._cli.live import LiveView
    from jumar._cli.show import present
    from jumar._judge.create import JudgeOptions, start
    from jumar._project import units
    from jumar._runs.parts import with_address
    from jumar._runs.run import Callbacks
    from jumar._runs.settings import settings_from

    with handled(as_json):
        try:
            seconds = units.seconds(human) if human else None
        except ValueError as error:
            raise InputError(f"--human: {error}.") from None
        direction = o.direction(minimize, maximize)
        flags = {"edit": edit, "public.run": command, "metric": metric, "direction": direction}
        flags |= {"budget.cost": cost, "budget.time": time}
        settings = settings_from(
            model=model, base_url=base_url, price=price, workers=workers, sandbox=not no_sandbox
        )
        request = JudgeOptions(
            task=task, flags=flags, base=base, change=change, human_seconds=seconds, seed=seed
        )
        with LiveView(quiet=True) as view:
            folder = start(request, with_address(settings), Callbacks(view.hear))
        result = present(folder, as_json)
    if gate and result.verdict != "improved":
        raise typer.Exit(1)
