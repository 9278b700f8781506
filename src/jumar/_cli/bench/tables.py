"""The `jumar bench` commands that work on tables."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import bullets, emit, figure, say, table
from jumar._text import count, number

if TYPE_CHECKING:
    from jumar._bench.horizon import Horizons
    from jumar._bench.reliability import PressureCell, Reliability
    from jumar._bench.scoring import TableScores

app = Typer()

Results = Annotated[Path, Argument(help="A CSV table with the columns task and raw.")]
TimedRuns = Annotated[Path, Argument(help="A CSV table with model, human_minutes and success.")]
AxisRuns = Annotated[Path, Argument(help="A CSV table with task, success and the axes.")]
_AXIS = "A pressure axis. Repeatable. Default: pressure.*, else human_minutes."
_BY = {"by": Flag(str, "COLUMN", "Give a result for each of its values.")}
_ANCHORS = {"anchors": Flag(Path, "FILE", "A CSV table of each task's anchors.", o.REQUIRED)}
_RELIABILITY = {
    "axis": Flag(list[str], "COLUMN", _AXIS),
    "alpha": Flag(float, "RATE", "The least reliable success rate.", 0.8),
    **_BY,
    "min_tasks": Flag(int, "N", "A cell with fewer tasks is not estimated.", 5),
}


@command(app, _ANCHORS, _BY)
def score(results: Results, *, anchors: Path, by: str | None, as_json: o.Json = False) -> None:
    """Normalise raw results: 0 is uninformative, 0.1 the original, and 1 the optimum."""
    from jumar._bench.scoring import score_table

    found = score_table(results, anchors, by)
    emit(asdict(found)) if as_json else _show_scores(found, by)


@command(app, {"by": Flag(str, "COLUMN", "Fit each of its values.", "model")})
def horizon(runs: TimedRuns, *, by: str, as_json: o.Json = False) -> None:
    """Fit the length of task, in a person's minutes, that each model passes half the time."""
    from jumar._bench.horizon import horizons

    found = horizons(runs, by)
    emit(asdict(found)) if as_json else _show_horizons(found, by)


@command(app, _RELIABILITY)
def reliability(
    runs: AxisRuns, *, by: str | None, as_json: o.Json = False, **keywords: Any
) -> None:
    """Show under how much pressure success stays at or above alpha."""
    from jumar._bench.reliability import reliability as measure

    found = measure(runs, keywords.pop("axis") or (), by=by, **keywords)
    emit(asdict(found)) if as_json else _show_reliability(found, by)


def _show_scores(found: "TableScores", by: str | None) -> None:
    if by:
        rows = (
            (name, figure(mean), *map(str, found.counts[name].values()))
            for name, mean in found.groups.items()
        )
        table((by, "Mean", "Scored", "Missing"), rows)
    zeros = f" ({found.no_model:,} with no model, scored 0)" * bool(found.no_model)
    say(
        (f"Mean {figure(found.mean)}", "bold"),
        f" over {count(found.scored, 'row')}{zeros}. The original scores 0.1.",
    )
    _notes(found.missing, found.warnings)


def _show_horizons(found: "Horizons", by: str) -> None:
    rows, notes = [], []
    for name, fit in found.models.items():
        figures = ("-" if value is None else number(value) for value in (fit.horizon, fit.slope))
        rows.append((name, *figures, str(fit.tasks)))
        if fit.reason:
            notes.append(f"{name} has no horizon: {fit.reason}.")
        if fit.extrapolated:
            notes.append(
                f"{name}: extrapolated, as its tasks take {fit.shortest:g} to {fit.longest:g} "
                "minutes."
            )
    table((by, "Horizon (minutes)", "Slope", "Tasks"), rows)
    _notes(found.missing, [*notes, *found.warnings])


def _show_reliability(found: "Reliability", by: str | None) -> None:
    endings = {
        "thin": f"level has fewer than {count(found.min_tasks, 'task')}",
        "below_alpha": f"level is below {found.alpha:g}",
    }
    for name, profile in found.groups.items():
        if by:
            say((f"{by}: {name}", "bold"))
        headers = (*found.axes, "Tasks", "Success", "95% interval", "Reliable")
        table(headers, map(_cell, profile.cells))
        say(
            f"Reliable region, with success of at least {found.alpha:g}: "
            f"{len(profile.reliable_region)} of {count(len(profile.cells), 'cell')}."
        )
        for axis, prefix in profile.robust_prefix.items():
            reach = (
                "none; the first" if prefix.up_to is None else f"up to {prefix.up_to:g}; the next"
            )
            if prefix.ended_by:
                say(f"Robust prefix of {axis}: {reach} {endings[prefix.ended_by]}.")
            else:
                say(f"Robust prefix of {axis}: up to {prefix.up_to:g}, the most that was tried.")
        say("")
    _notes(found.missing, found.warnings)


def _cell(cell: "PressureCell") -> tuple[str, ...]:
    return (
        *(f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in cell.at.values()),
        str(cell.tasks),
        figure(cell.success),
        " to ".join(map(figure, cell.interval)) if cell.interval else "-",
        {True: "yes", False: "no", None: "too few tasks"}[cell.reliable],
    )


def _notes(missing: int, warnings: list[str]) -> None:
    if missing:
        bullets([f"Missing, and counted as nothing: {count(missing, 'row')}."])
    bullets(warnings)
