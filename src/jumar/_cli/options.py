"""The flags that several commands share, in groups."""

from dataclasses import dataclass, field, replace
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jumar._kernel.errors import InputError


def option(metavar: str, help: str, *names: str, **bounds: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, **bounds)


Task = Annotated[Path, Argument(help="The task's folder, or its jumar.toml.")]
Run = Annotated[
    str | None,
    Argument(help="A run's id or number, or a task's folder. Default: the latest run here."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page.")]


@dataclass(frozen=True)
class Flag:
    kind: Any
    metavar: str | None
    help: str
    default: Any = None
    aliases: tuple[str, ...] = ()
    bounds: dict[str, Any] = field(default_factory=dict)

    def parameter(self, name: str) -> Parameter:
        names = f"--{name.rstrip('_').replace('_', '-')}", *self.aliases
        option = Option(*names, metavar=self.metavar, help=self.help, **self.bounds)
        kind: object = Annotated[self.kind | None, option]
        return Parameter(name, Parameter.KEYWORD_ONLY, default=self.default, annotation=kind)


Flags = dict[str, Flag]
REQUIRED = Parameter.empty


def switch(help: str) -> Flag:
    return Flag(bool, None, help, default=False)


def only(group: Flags, *names: str) -> Flags:
    return {name: group[name] for name in names}


def reworded(group: Flags, **helps: str) -> Flags:
    return group | {name: replace(group[name], help=text) for name, text in helps.items()}


# Keys of the task's file, as flags of `run`, `check` and `judge`.
TASK = {
    "edit": Flag(list[str], "GLOB", "Files that may change. Repeatable."),
    "eval": Flag(str, "CMD", "The command that prints the metric."),
    "metric": Flag(str, "NAME", "The name that it prints it under."),
    "pattern": Flag(str, "REGEX", "Picks the metric by its group, if no name does."),
    "metric_file": Flag(str, "GLOB", "A JSON or CSV file that the command writes the metric to."),
    "minimize": switch("Lower is better."),
    "maximize": switch("Higher is better."),
    "direction": Flag(str, "min|max", "The same as --minimize or --maximize."),
    "timed": Flag(bool, None, "The metric is the command's time, by Jumar's clock."),
    "test": Flag(str, "CMD", "The project's tests, which every candidate must pass."),
    "build": Flag(str, "CMD", "Compiles a candidate first, untimed."),
    "container": Flag(
        str, "IMAGE|FILE", "Run commands in this image, or one built from this file."
    ),
    "require": Flag(list[str], "BOUND", "Such as 'trial.seconds <= 1.1x'. Repeatable."),
    "track": Flag(list[str], "NAME", "Another printed number to report. Repeatable."),
    "protect": Flag(list[str], "FILE:NAME", "Code that may not change; '' for none. Repeatable."),
    "context": Flag(list[str], "GLOB", "Files for the agent to read. Repeatable."),
    "share": Flag(list[str], "PATH", "What trials read in place, such as data. Repeatable."),
    "env": Flag(list[str], "NAME", "A variable of yours that trials get. Repeatable."),
    "gpus": Flag(int, "N", "How many GPUs each trial gets. Default: none."),
    "timeout": Flag(str, "DURATION", "Cap on one trial."),
    "pairs": Flag(int, "N", "Cap on the verdict's pairs. Default: by the budget."),
}
AGENT = {"agent": Flag(str, "NAME|DIR", "Default: climber with a model, tuner without.")}
HINT = {"hint": Flag(str, "TEXT", "Advice for the agent.")}
INTERVENTIONS = HINT | {"approve": switch("Ask before each new candidate runs.")}
SERVER = {
    "base_url": Flag(str, "URL", "An OpenAI-compatible server."),
    "price": Flag(str, "IN,OUT", "Dollars per million tokens."),
}
_MODELS = "PROVIDER:NAME, as in openai:, anthropic: or ollama:; or NAME with --base-url."
MODEL = {"model": Flag(str, "NAME", _MODELS)} | SERVER
CALLS = {
    "effort": Flag(str, "LEVEL", "Reasoning: minimal, low, medium, high, xhigh or max."),
    "max_tokens": Flag(int, "N", "The output cap of each model call."),
}
BUDGET = {
    "trials": Flag(int, "N", "Cap on the search's trials."),
    "cost": Flag(float, "USD", "Cap on all spending."),
    "time": Flag(str, "DURATION", "Cap on all time: 90s, 5m, 1h30m."),
}
WORKERS = {"workers": Flag(int, "N", "Trials at once. Default: by the cores.")}
RAY = {"ray": Flag(str, "ADDRESS", "Send trials to this Ray cluster: HOST:PORT or auto.")}
MACHINES = WORKERS | RAY
SEED = {"seed": Flag(int, "N", "Seeds the whole run. Default: a new one.")}
SANDBOX = {"no_sandbox": switch("Run unconfined. The verdict will say so.")}

_WECO = {"edit": ("--source", "--sources"), "eval": ("--eval-command",), "trials": ("--steps",)}
_DIRECTIONS = ("maximize", "max", "minimize", "min")


def as_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """As the Python functions take them: `--no-sandbox` is `sandbox=False`."""
    given = dict(flags)
    for name in [name for name in given if name.startswith("no_")]:
        given[name.removeprefix("no_")] = not given.pop(name)
    if "minimize" in given:
        minimize, maximize = given.pop("minimize"), given.pop("maximize")
        if "goal" in given:
            given["goal"], minimize, maximize = split_goal(given["goal"], minimize, maximize)
        if minimize and maximize:
            raise InputError("Give --minimize or --maximize, not both.")
        way, named = "min" if minimize else "max" if maximize else None, given.get("direction")
        if way and named and not named.lower().startswith(way):
            raise InputError(f"Give --direction {named} or --{way}imize, not both.")
        given["direction"] = way or named
    return given


def take(keywords: dict[str, Any], group: Flags) -> dict[str, Any]:
    return {name: keywords.pop(name) for name in group}


def with_weco_spellings(group: Flags) -> Flags:
    return {name: replace(flag, aliases=_WECO.get(name, ())) for name, flag in group.items()}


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
