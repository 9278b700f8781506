"""`jumar bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from jumar._cli import options as o
from jumar._cli.bench import tables
from jumar._cli.exit import emit, handled
from jumar._kernel.errors import InputError, JumarError

app = typer.Typer(help="Compare agents and models on suites of tasks.", no_args_is_help=True)

_SUITES = "A bundled suite, one of its tasks as SUITE/TASK, a task's folder, or a folder of tasks."


@app.command("list")
def list_tasks(
    suites: Annotated[list[str] | None, typer.Argument(help=_SUITES)] = None,
    as_json: o.Json = False,
) -> None:
    """List the tasks of the bundled suites, or of the given ones."""
    from jumar._cli.bench import render
    from jumar._project.suites import bundled_suites, members

    with handled(as_json):
        tasks = [
            {"name": task.name, "suite": task.suite, "family": task.config.bench.family}
            for task in members(suites or bundled_suites())
        ]
        emit({"tasks": tasks}) if as_json else render.tasks(tasks)


@app.command()
def run(
    suites: Annotated[list[str], typer.Argument(help=_SUITES)],
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME|DIR", help="Repeatable.")] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Repeatable.")] = None,
    effort: Annotated[list[str] | None, typer.Option(metavar="LEVEL", help="Repeatable.")] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, help="Runs of each, on seeds from 0.")
    ] = 1,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    max_tokens: o.MaxTokens = None,
    trials: o.Trials = None,
    cost: Annotated[float | None, typer.Option(metavar="USD", help="Cap on each run.")] = None,
    time: Annotated[str | None, typer.Option(metavar="DURATION", help="Cap on each run.")] = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    no_sandbox: o.NoSandbox = False,
    folder: Annotated[Path, typer.Option(metavar="DIR", help="Where the grid is kept.")] = Path(
        "jumar-bench"
    ),
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Export a row for each run.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page.")] = None,
    as_json: o.Json = False,
) -> None:
    """Run every agent, model and effort on every task, at equal budgets. Repeat it to resume."""
    from jumar._bench import export, grid, leaderboard, plan
    from jumar._bench.cells import Cells, redirected
    from jumar._cli.bench import render
    from jumar._cli.live import LiveView
    from jumar._project.outputs import check_output, write_output
    from jumar._project.suites import members
    from jumar._report.page import assemble
    from jumar._runs.run import Callbacks

    with handled(as_json):
        outputs = [file for file in (csv, report) if file]
        for file in outputs:
            if file.is_dir() or not file.parent.is_dir():
                raise InputError(f"{file} must name a file in a folder that exists.")
            check_output(file)
        if csv and report and csv.resolve() == report.resolve():
            raise InputError(f"--csv and --report both name {csv}. Give each its own file.")
        cells = plan.plan_cells(
            folder,
            members(suites),
            (agent or [], model or [], effort or [], seeds),
            {"trials": trials, "cost": cost, "time": time},
            base_url=base_url,
            price=price,
            max_tokens=max_tokens,
            workers=workers,
            ray=ray or None,
            sandbox=not no_sandbox,
        )
        rows = []
        try:
            with LiveView(quiet=True) as view:
                view.say(render.opening(len(cells), cost))
                stored = Cells(folder, [*outputs, *redirected(Path.cwd())], view.say)
                for row in grid.run_cells(stored, cells, Callbacks(view.hear)):
                    rows.append(row)
                    view.say(render.progress(row, len(rows), len(cells)))
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                "Finished work is kept. Repeat the command to carry on."
            ) from None
        if all(row.score is None for row in rows):
            raise JumarError(f"No run finished. The last: {rows[-1].run}")
        if csv:
            export.write_csv(rows, csv)
        board = {**leaderboard.leaderboard(rows), "runs": list(map(asdict, rows))}
        if report:  # where a run is kept, or why it failed, is nothing to send on
            shared = {**board, "runs": [{"task": row.task} for row in rows]}
            write_output(report, assemble("bench", shared).encode())
        emit(board) if as_json else render.board(board)


for command in (tables.score, tables.horizon, tables.reliability):
    app.command()(command)
