"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jumar._kernel.errors import InputError

Task = Annotated[Path, Argument(help="The task's folder, or its jumar.toml.")]
Run = Annotated[
    str | None,
    Argument(help="A run's id or number, or a task's folder. Default: the latest run here."),
]
Edit = Annotated[
    list[str] | None, Option("--edit", metavar="GLOB", help="Files that may change. Repeatable.")
]
Eval = Annotated[
    str | None, Option("--eval", metavar="CMD", help="The command that prints the metric.")
]
Metric = Annotated[str | None, Option(metavar="NAME", help="The name that it prints it under.")]
Minimize = Annotated[bool, Option("--minimize", help="Lower is better.")]
Maximize = Annotated[bool, Option("--maximize", help="Higher is better.")]
Goal = Annotated[str | None, Option(metavar="TEXT", help="What the agent is told to aim for.")]
Agent = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Default: climber with a model, tuner without."),
]
Control = Annotated[
    str | None,
    Option(metavar="NAME", help="Also run best-of-n or tuner at the same budget, and compare."),
]
Hint = Annotated[str | None, Option(metavar="TEXT", help="Advice for the agent.")]
Approve = Annotated[bool, Option("--approve", help="Ask before each new candidate runs.")]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME", help="openai:NAME, anthropic:NAME, google:NAME, or NAME with --base-url."
    ),
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible server.")]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="Dollars per million tokens.")]
Effort = Annotated[
    str | None, Option(metavar="LEVEL", help="Reasoning: minimal, low, medium, high, xhigh or max.")
]
MaxTokens = Annotated[int | None, Option(metavar="N", help="The output cap of each model call.")]
Trials = Annotated[int | None, Option(metavar="N", help="Cap on the search's trials.")]
Cost = Annotated[float | None, Option(metavar="USD", help="Cap on all spending.")]
Time = Annotated[str | None, Option(metavar="DURATION", help="Cap on all time: 90s, 5m, 1h30m.")]
Workers = Annotated[int | None, Option(metavar="N", help="Trials at once. Default: by the cores.")]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Send trials to this Ray cluster: HOST:PORT or auto."),
]
NoOverlap = Annotated[
    bool, Option("--no-overlap", help="Ask the model only when a slot is free: slower, but deeper.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds the whole run. Default: a new one.")]
NoSandbox = Annotated[bool, Option("--no-sandbox", help="Run unconfined. The verdict will say so.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
AgentCommand = Annotated[
    str | None,
    Option(metavar="CMD", help="A coding agent: claude-code, codex-cli, mini-swe-agent, or any."),
]
AgentEnv = Annotated[
    list[str] | None, Option(metavar="NAME", help="A variable for it. Repeatable.")
]
AgentPath = Annotated[
    list[str] | None, Option(metavar="PATH", help="What it may read. Repeatable.")
]


def direction(minimize: bool, maximize: bool) -> Any:
    if minimize and maximize:
        raise InputError("Give --minimize or --maximize, not both.")
    return "min" if minimize else "max" if maximize else None


# `run` also takes Weco's spellings.
RunEdit = Annotated[
    list[str] | None,
    Option(
        "--edit", "--source", "--sources", metavar="GLOB", help="Files that may change. Repeatable."
    ),
]
RunEval = Annotated[
    str | None,
    Option("--eval", "--eval-command", metavar="CMD", help="The command that prints the metric."),
]
RunTrials = Annotated[
    int | None, Option("--trials", "--steps", metavar="N", help="Cap on the search's trials.")
]
_DIRECTIONS = ("maximize", "max", "minimize", "min")


def spread_sources(args: list[str]) -> list[str]:
    """Weco's `--sources A B` takes every word up to the next flag."""
    spread: list[str] = []
    for word in args:
        further = spread[-2:-1] == ["--sources"] and not word.startswith("-")
        spread += ["--sources", word] if further else [word]
    return spread


def split_goal(goal: str | None, minimize: bool, maximize: bool) -> tuple[str | None, bool, bool]:
    """Weco's `--goal` is a direction. Any other text is for the agent."""
    if (word := (goal or "").lower()) not in _DIRECTIONS:
        return goal, minimize, maximize
    return None, minimize or word.startswith("min"), maximize or word.startswith("max")
