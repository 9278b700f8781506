"""The `jumar bench` commands that work on tables."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jumar._cli import options as o
from jumar._cli.exit import emit, handled
from jumar._text import count, number

if TYPE_CHECKING:
    from jumar._bench.horizon import Horizons
    from jumar._bench.reliability import PressureCell, Reliability
    from jumar._bench.scoring import TableScores

By = Annotated[str | None, Option(metavar="COLUMN", help="Give a result for each of its values.")]


def score(
    results: Annotated[Path, Argument(help="A CSV table with the columns task and raw.")],
    anchors: Annotated[Path, Option(metavar="FILE", help="A CSV table of each task's anchors.")],
    by: By = None,
    as_json: o.Json = False,
) -> None:
    """Normalise raw results: 0 is uninformative, 0.1 the original, and 1 the optimum."""
    from jumar._bench.scoring import score_table

    with handled(as_json):
        found = score_table(results, anchors, by)
        emit(asdict(found)) if as_json else _show_scores(found, by)


def horizon(
    runs: Annotated[Path, Argument(help="A CSV table with model, human_minutes and success.")],
    by: Annotated[str, Option(metavar="COLUMN", help="Fit each of its values.")] = "model",
    as_json: o.Json = False,
) -> None:
    """Fit the length of task, in a person's minutes, that each model passes half the time."""
    from jumar._bench.horizon import horizons

    with handled(as_json):
        found = horizons(runs, by)
        emit(asdict(found)) if as_json else _show_horizons(found, by)


def reliability(
    runs: Annotated[Path, Argument(help="A CSV table with task, success and the axes.")],
    axis: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="A pressure axis. Repeatable. Default: pressure.*, else human_minutes.",
        ),
    ] = None,
    alpha: Annotated[float, Option(metavar="RATE", help="The least reliable success rate.")] = 0.8,
    by: By = None,
    min_tasks: Annotated[
        int, Option(metavar="N", help="A cell with fewer tasks is not estimated.")
    ] = 5,
    as_json: o.Json = False,
) -> None:
    """Show under how much pressure success stays at or above alpha."""
    from jumar._bench.reliability import reliability as measure

    with handled(as_json):
        found = measure(runs, axis or (), alpha=alpha, by=by, min_tasks=min_tasks)
        emit(asdict(found)) if as_json else _show_reliability(found, by)


def _show_scores(found: "TableScores", by: str | None) -> None:
    from jumar._cli.render import say

    if by:
        rows = (
            (name, _rate(mean), *map(str, found.counts[name].values()))
            for name, mean in found.groups.items()
        )
        _table((by, "Mean", "Scored", "Missing"), rows)
    zeros = f" ({found.no_model:,} with no model, scored 0)" * bool(found.no_model)
    say(
        (f"Mean {_rate(found.mean)}", "bold"),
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
    _table((by, "Horizon (minutes)", "Slope", "Tasks"), rows)
    _notes(found.missing, [*notes, *found.warnings])


def _show_reliability(found: "Reliability", by: str | None) -> None:
    from jumar._cli.render import say

    endings = {
        "thin": f"level has fewer than {count(found.min_tasks, 'task')}",
        "below_alpha": f"level is below {found.alpha:g}",
    }
    for name, profile in found.groups.items():
        if by:
            say((f"{by}: {name}", "bold"))
        headers = (*found.axes, "Tasks", "Success", "95% interval", "Reliable")
        _table(headers, map(_cell, profile.cells))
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
        _rate(cell.success),
        " to ".join(map(_rate, cell.interval)) if cell.interval else "-",
        {True: "yes", False: "no", None: "too few tasks"}[cell.reliable],
    )


def _rate(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from jumar._cli.render import table

    table(headers, rows)


def _notes(missing: int, warnings: list[str]) -> None:
    from jumar._cli.render import say

    if missing:
        say(("  - ", "yellow"), f"Missing, and counted as nothing: {count(missing, 'row')}.")
    for warning in warnings:
        say(("  - ", "yellow"), warning)
