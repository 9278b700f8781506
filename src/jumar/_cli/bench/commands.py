"""`jumar bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.bench import tables
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import emit
from jumar._kernel.errors import InputError, JumarError

app = Typer(help="Compare agents and models on suites of tasks.", no_args_is_help=True)

_SUITES = "A bundled suite, one of its tasks as SUITE/TASK, a task's folder, or a folder of tasks."
Suites = Annotated[list[str], Argument(help=_SUITES)]


@command(app, name="list")
def list_tasks(
    suites: Annotated[list[str] | None, Argument(help=_SUITES)] = None, as_json: o.Json = False
) -> None:
    """List the tasks of the bundled suites, or of the given ones."""
    from jumar._cli.bench import render
    from jumar._project.suites import bundled_suites, members

    tasks = [
        {"name": task.name, "suite": task.suite, "family": task.config.bench.family}
        for task in members(suites or bundled_suites())
    ]
    emit({"tasks": tasks}) if as_json else render.tasks(tasks)


_GRID = {
    "agent": Flag(list[str], "NAME|DIR", "Repeatable."),
    "model": Flag(list[str], "NAME", "Repeatable."),
    "effort": Flag(list[str], "LEVEL", "Repeatable."),
    "seeds": Flag(int, "N", "Runs of each, on seeds from 0.", default=1, bounds={"min": 1}),
    "pairs": Flag(int, "N", "Cap on each verdict's pairs. Default: the task's own, or 20."),
}
_BUDGET = o.reworded(o.BUDGET, cost="Cap on each run.", time="Cap on each run.")
_FILES = {
    "folder": Flag(Path, "DIR", "Where the grid is kept.", Path("jumar-bench")),
    "csv": Flag(Path, "FILE", "Export a row for each run."),
}
_RUN = _GRID | o.SERVER | o.only(o.CALLS, "max_tokens") | _BUDGET | o.MACHINES | o.SANDBOX | _FILES


@command(app, _RUN)
def run(
    suites: Suites, *, report: o.Report = None, as_json: o.Json = False, **keywords: Any
) -> None:
    """Run every agent, model and effort on every task, at equal budgets. Repeat it to resume."""
    from jumar._bench import export, grid, leaderboard, plan
    from jumar._bench.cells import Cells, redirected
    from jumar._bench.row import Row
    from jumar._cli.bench import render
    from jumar._cli.live import LiveView
    from jumar._project.outputs import check_output, write_output
    from jumar._project.suites import members
    from jumar._report.page import assemble
    from jumar._runs.run import Callbacks

    folder, csv = map(keywords.pop, _FILES)
    outputs = [file for file in (csv, report) if file]
    for file in outputs:
        if file.is_dir() or not file.parent.is_dir():
            raise InputError(f"{file} must name a file in a folder that exists.")
        check_output(file)
    if csv and report and csv.resolve() == report.resolve():
        raise InputError(f"--csv and --report both name {csv}. Give each its own file.")
    given, budget = o.take(keywords, _GRID), o.take(keywords, _BUDGET)
    axes = (given["agent"] or [], given["model"] or [], given["effort"] or [], given["seeds"])
    keys = {f"budget.{key}": value for key, value in budget.items()}
    keys["verdict.pairs"] = given["pairs"]
    cells = plan.plan_cells(folder, members(suites), axes, keys, **keywords)
    rows: list[Row] = []
    try:
        with LiveView(quiet=True) as view:
            view.say(render.opening(len(cells), budget["cost"]))
            stored = Cells(folder, [*outputs, *redirected(Path.cwd())], view.say)
            for row in grid.run_cells(stored, cells, Callbacks(view.hear)):
                rows.append(row)
                view.say(render.progress(row, len(rows), len(cells)))
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Finished work is kept. Repeat the command to carry on.") from None
    place = {cell.blank.key: at for at, cell in enumerate(cells)}
    rows.sort(key=lambda row: place[row.key])
    if all(row.score is None for row in rows):
        raise JumarError(f"No run finished. The last: {rows[-1].run}")
    if csv:
        export.write_csv(rows, csv)
    board = {**leaderboard.leaderboard(rows), "runs": list(map(asdict, rows))}
    if report:  # where a run is kept, or why it failed, is nothing to send on
        shared = {**board, "runs": [{"task": row.task} for row in rows]}
        write_output(report, assemble("bench", shared).encode())
    emit(board) if as_json else render.board(board)


app.add_typer(tables.app)
