"""`jumar mcp` and `jumar export`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag

app = Typer()


class Tracker(StrEnum):
    mlflow = "mlflow"
    wandb = "wandb"


@command(app, {"skill": o.switch("Print the skill file that teaches an agent these tools.")})
def mcp(*, skill: bool) -> None:
    """Serve Jumar's tools to your coding agent, over standard input and output."""
    from jumar._mcp import server

    return print(server.SKILL.read_text("utf-8"), end="") if skill else server.serve()


@command(app, {"project": Flag(str, "NAME", "MLflow's experiment, or W&B's project.", "jumar")})
def export(
    tracker: Annotated[Tracker, Argument(help="Its own variables say where it is.")],
    run: o.Run = None,
    *,
    project: str,
) -> None:
    """Send a run to MLflow or to Weights & Biases."""
    from jumar import _api

    print(f"Exported as {_api.export(tracker.value, run, project=project)}")
