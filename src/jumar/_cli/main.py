"""The program. Heavy modules are imported inside its commands, so that `--help` is quick."""

import gc
import resource
import signal
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from jumar._cli import evolve, explain, judge, new_task, report, runs, search, tools
from jumar._cli import options as o
from jumar._cli.bench import commands as bench
from jumar._cli.proxy import commands as proxy

GROUPS = {
    "Set up a task": ["demo", "init", "import", "check"],
    "Get a verdict": ["run", "judge", "resume", "hint", "explain", "recheck"],
    "Use a result": ["show", "diff", "apply", "report", "view", "export", "runs", "clean"],
    "From a coding agent": ["mcp"],
    "Research": ["bench", "evolve", "evolve ignition", "evolve export", "proxy"],
}


class _Described(TyperGroup):
    """Lists its commands with no description cut short."""

    @property
    def groups(self) -> dict[str, list[str]]:
        return {"Commands": [*self.commands]}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in self.groups.items():
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), _about(self.commands[n])) for n in names])


class _Commands(_Described):
    """A command's name may have two words, as `evolve` takes an agent or a further word."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        args = o.spread_sources(args) if args[:1] == ["run"] else args
        both = " ".join(args[:2])
        return super().resolve_command(ctx, [both, *args[2:]] if both in self.commands else args)

    @property
    def groups(self) -> dict[str, list[str]]:
        return GROUPS


def _about(command: Any) -> str:
    return " ".join(command.help.partition("\n\n")[0].split())


app = typer.Typer(
    cls=_Commands,
    help="An agent improves your code against a metric, and Jumar says whether the gain is real.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if ending == signal.SIGINT or signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    gc.set_threshold(50_000)  # by default, collections take a quarter of the time to start
    with suppress(ValueError, OSError):  # the usual 1,024 descriptors are too few for 256 slots
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    app(prog_name="jumar")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"jumar {version('jumar')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for part in (search, runs, judge, explain, new_task, report, tools, evolve):
    app.add_typer(part.app)
app.add_typer(bench.app, name="bench", cls=_Described)
app.add_typer(proxy.app, name="proxy", cls=_Described)
