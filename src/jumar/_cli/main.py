"""The commands. Heavy modules are imported inside them, so that `--help` is quick."""

import gc
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.core import TyperGroup

import jumar
from jumar._cli import evolve, importing, init, judge, report
from jumar._cli import options as o
from jumar._cli.bench import commands as bench
from jumar._cli.exit import emit, handled
from jumar._cli.proxy import commands as proxy

if TYPE_CHECKING:
    from jumar._cli.live import LiveView


class _Commands(TyperGroup):
    """A command's name may have two words, as `evolve` takes an agent or a further word."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        args = o.spread_sources(args) if args[:1] == ["run"] else args
        both = " ".join(args[:2])
        return super().resolve_command(ctx, [both, *args[2:]] if both in self.commands else args)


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
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    agent: o.Agent = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    trials: o.Trials = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Improve a small training program, with no key. Leaves the task in ./jumar-demo."""
    from jumar._project.bundled import TASKS, install

    with handled(as_json):
        task = install(TASKS / "digits", Path("jumar-demo"))
    run(
        task,
        agent=agent,
        model=model,
        base_url=base_url,
        price=price,
        trials=trials,
        cost=cost,
        time=time,
        workers=workers,
        seed=seed,
        no_sandbox=no_sandbox,
        as_json=as_json,
    )


@app.command()
def run(
    task: o.Task = Path(),
    edit: o.RunEdit = None,
    command: o.RunEval = None,
    metric: o.Metric = None,
    minimize: o.Minimize = False,
    maximize: o.Maximize = False,
    goal: o.Goal = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    agent_env: o.AgentEnv = None,
    agent_path: o.AgentPath = None,
    control: o.Control = None,
    hint: o.Hint = None,
    approve: o.Approve = False,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    max_tokens: o.MaxTokens = None,
    trials: o.RunTrials = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    no_overlap: o.NoOverlap = False,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Search for better code, then judge whether it is. Changes none of your files."""
    goal, minimize, maximize = o.split_goal(goal, minimize, maximize)
    with handled(as_json):
        with _live() as view:
            result = jumar.run(
                task,
                edit=edit,
                eval=command,
                metric=metric,
                direction=o.direction(minimize, maximize),
                goal=goal,
                agent=agent,
                agent_command=agent_command,
                agent_env=agent_env,
                agent_path=agent_path,
                control=control,
                hint=hint,
                approve=view.approve if approve else None,
                model=model,
                base_url=base_url,
                price=price,
                effort=cast(Any, effort),
                max_tokens=max_tokens,
                trials=trials,
                cost=cost,
                time=time,
                workers=workers,
                ray=ray,
                overlap=not no_overlap,
                seed=seed,
                sandbox=not no_sandbox,
            )
        _report(result.run, task, as_json)


@app.command()
def check(
    task: o.Task = Path(),
    edit: o.Edit = None,
    command: o.Eval = None,
    metric: o.Metric = None,
    minimize: o.Minimize = False,
    maximize: o.Maximize = False,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    trials: o.Trials = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Measure the original and its noise, and say what the budget buys."""
    from jumar._cli import render

    with handled(as_json):
        with _live(quiet=True):
            found = jumar.check(
                task,
                edit=edit,
                eval=command,
                metric=metric,
                direction=o.direction(minimize, maximize),
                model=model,
                base_url=base_url,
                price=price,
                trials=trials,
                cost=cost,
                time=time,
                workers=workers,
                seed=seed,
                sandbox=not no_sandbox,
            )
        emit(found.to_dict()) if as_json else render.check(found)


@app.command()
def resume(
    run: o.Run = None,
    trials: o.Trials = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    hint: o.Hint = None,
    approve: o.Approve = False,
    as_json: o.Json = False,
) -> None:
    """Carry on a stopped run. A larger total budget extends a finished one."""
    from jumar._kinds import any_kind
    from jumar._runs.folder import find_run
    from jumar._runs.run import opened

    with handled(as_json):
        with opened(find_run(run, Path()), any_kind) as found:
            approve |= found.stored_setup.settings.approve
        with _live() as view:
            asking = view.approve if approve else None
            jumar.resume(
                run,
                trials=trials,
                cost=cost,
                time=time,
                workers=workers,
                ray=ray,
                hint=hint,
                approve=asking,
            )
        _report(run, Path(), as_json)


@app.command()
def hint(
    text: Annotated[str, typer.Argument(help="Advice for the agent.")], run: o.Run = None
) -> None:
    """Give the agent a hint, also while its search goes on."""
    with handled(as_json=False):
        jumar.hint(text, run)
        print("The agent will have it from its next step.")


@app.command()
def runs(task: o.Task = Path(), as_json: o.Json = False) -> None:
    """List the task's runs."""
    from jumar._cli import render

    with handled(as_json):
        results = jumar.runs(task)
        if as_json:
            rows = [result.to_dict() for result in results]
            emit({"runs": [{k: v for k, v in r.items() if k != "candidates"} for r in rows]})
        else:
            render.runs(results)


@app.command()
def show(
    run: o.Run = None,
    candidate: Annotated[
        int | None, typer.Option(metavar="ID", help="Show this one's prompt, reply and log.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Show a run's verdict, or how far it has come."""
    from jumar._cli import render
    from jumar._kinds import any_kind
    from jumar._runs.folder import find_run
    from jumar._runs.run import opened

    with handled(as_json):
        if candidate is None:
            return _report(run, Path(), as_json)
        with opened(find_run(run, Path()), any_kind) as found:
            story = found.candidate_details(candidate)
        return emit(story) if as_json else render.story(story)


@app.command()
def diff(
    run: o.Run = None,
    candidate: Annotated[
        int | None, typer.Option(metavar="ID", help="Default: the submission.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Print the change against the original, as a patch."""
    from jumar._cli import render

    with handled(as_json):
        patch = jumar.diff(run, candidate=candidate)
        emit({"diff": patch}) if as_json else render.patch(patch)


@app.command()
def apply(
    run: o.Run = None,
    force: Annotated[
        bool, typer.Option("--force", help="Whatever the verdict, or later edits.")
    ] = False,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Commit to this new git branch instead.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Write the submission into your files. Never overwrites your own later edits."""
    from jumar._cli import render

    with handled(as_json):
        written = jumar.apply(run, force=force, branch=branch)
        emit({"applied": list(map(str, written))}) if as_json else render.applied(written, branch)


@app.command()
def clean(task: o.Task = Path(), as_json: o.Json = False) -> None:
    """Remove the folders that killed commands left. Keeps every run."""
    from jumar._cli import render
    from jumar._project.config import locate
    from jumar._runs import folder

    with handled(as_json):
        removed = list(map(str, folder.clean(locate(task)[0])))
        said = "\n".join(f"Removed {path}" for path in removed) or "There is nothing to remove."
        emit({"removed": removed}) if as_json else render.say(said)


app.command()(judge.judge)
app.command("import")(importing.import_)
app.command()(init.init)
app.command()(report.report)
app.command()(report.view)
app.command(epilog="See also: jumar evolve ignition, jumar evolve export.")(evolve.evolve)
app.command("evolve ignition")(evolve.ignition)
app.command("evolve export")(evolve.export)
app.add_typer(bench.app, name="bench")
app.add_typer(proxy.app, name="proxy")


def _report(run: str | None, task: Path, as_json: bool) -> None:
    from jumar._cli.show import present
    from jumar._project.config import locate
    from jumar._runs.folder import find_run

    present(find_run(run, locate(task)[0]), as_json)


@contextmanager
def _live(*, quiet: bool = False) -> Iterator["LiveView"]:
    from jumar._api import watcher
    from jumar._cli.live import LiveView

    with LiveView(quiet=quiet) as view:
        token = watcher.set(view.hear)
        try:
            yield view
        finally:
            watcher.reset(token)
