"""`jumar proxy build`, `predict` and `export`."""

import sys
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import option
from jumar._cli.terminal import emit, say, table
from jumar._kernel.errors import InputError
from jumar._text import count, escape_controls, number

if TYPE_CHECKING:
    from jumar._proxy.items.estimates import Estimates
    from jumar._proxy.items.stored import Accuracy, Proxy

app = Typer()

Metric = Annotated[str | None, option("NAME", "Which score to read, where the files have several.")]


@command(app)
def build(
    matrix: Annotated[list[Path], Argument(help="Past results: tables, or evaluation logs.")],
    output: Annotated[Path, option("FILE", "Where to write it.", "--output", "-o")],
    items: Annotated[int | None, option("N", "How many items to choose.")] = None,
    budget: Annotated[float | None, option("X", "Cap on the chosen items' total cost.")] = None,
    costs: Annotated[Path | None, option("FILE", "A table of item and cost, for --budget.")] = None,
    metric: Metric = None,
    seed: Annotated[int, option("N", "Another seed chooses other items.")] = 0,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Choose the few items that best predict a whole benchmark's score."""
    from jumar._project.outputs import check_output, write_output
    from jumar._proxy.items import building
    from jumar._proxy.items.reading import read_costs, read_matrix
    from jumar._report.destination import check_destination

    if costs and budget is None:
        raise InputError("--costs has no effect without --budget. Give both, or neither.")
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    _check_output(output, [*matrix, costs] if costs else matrix)
    check_destination(report, output, costs, *matrix)
    check_output(output)
    past = read_matrix(matrix, metric=metric)
    if costs:
        past = replace(past, costs=read_costs(costs, past.items))
    proxy = building.build(past, items, budget, seed=seed, metric=metric)
    proxy.write(output)
    if report:
        from jumar._report import page, proxy_data

        write_output(report, page.proxy_page(proxy_data.built(proxy)).encode())
    if as_json:
        emit(proxy.model_dump(exclude={"format", "parameters"}))
    else:
        _show_proxy(proxy, output)
    _warn(proxy.warnings)


@command(app)
def predict(
    file: Annotated[Path, Argument(help="A proxy, from `jumar proxy build`.")],
    scores: Annotated[list[Path], Argument(help="New models' results on the chosen items.")],
    metric: Metric = None,
    scorer: Annotated[
        bool, Option("--scorer", help="Print one model's score as a Jumar task's metric.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Predict new models' scores on the whole benchmark, from the chosen items alone."""
    from jumar._proxy.items.estimates import as_metric, estimate
    from jumar._proxy.items.reading import read_matrix
    from jumar._proxy.items.stored import Proxy

    proxy = Proxy.read(file)
    new = read_matrix(scores, metric=metric, known=proxy.items, built_on=proxy.built_on)
    found = estimate(proxy, new)
    if scorer:
        emit(as_metric(found))
    else:
        emit(asdict(found)) if as_json else _show_estimates(found)
    _warn(found.warnings)


class Tool(StrEnum):
    LM_EVAL = "lm-eval"
    INSPECT = "inspect"


@command(app)
def export(
    file: Annotated[Path, Argument(help="A proxy that `jumar proxy build` wrote.")],
    to: Annotated[Tool, Option(help="The tool that will run the items.")],
    task: Annotated[
        str | None, option("NAME", "lm-eval's task, if the items are bare numbers.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Print a proxy's items, as the value of lm-eval's --samples or Inspect's --sample-id."""
    from jumar._proxy.items.exporting import inspect_sample_ids, lm_eval_samples
    from jumar._proxy.items.stored import Proxy

    if task and to is Tool.INSPECT:
        raise InputError("--task is only for lm-eval. Leave it out.")
    items = Proxy.read(file).items
    if to is Tool.LM_EVAL:
        flag, value = "--samples", lm_eval_samples(items, task)
    else:
        flag, value = "--sample-id", inspect_sample_ids(items)
    emit({"flag": flag, "value": value}) if as_json else print(value)


def _check_output(output: Path, inputs: list[Path]) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"-o {output} must name a file in a folder that exists.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"-o {output} would overwrite an input. Name another file.")


def _show_proxy(proxy: "Proxy", output: Path) -> None:
    cost = ""
    if proxy.cost is not None and proxy.benchmark_cost is not None:
        cost = f", which cost {number(proxy.cost)} of {number(proxy.benchmark_cost)}"
    say(
        (f"Chose {len(proxy.items):,} of {count(proxy.benchmark_items, 'item')}", "bold"),
        f"{cost}, from {count(len(proxy.models), 'model')} that score "
        f"{proxy.fitted_range[0]:.3f} to {proxy.fitted_range[1]:.3f}. Wrote {output}.\n",
    )
    rows = [
        ("At random", *_figures(proxy.validation.random_split)),
        ("The strongest", *_figures(proxy.validation.stronger)),
    ]
    table(("Held out", "Models", "Mean error", "Random items", "Pairs right", "Random items"), rows)


def _figures(found: "Accuracy") -> list[str]:
    pairs = ["-" if pa is None else f"{pa:.1f}%" for pa in (found.pa, found.random_pa)]
    return [str(found.models), f"{found.error:.4f}", f"{found.random_error:.4f}", *pairs]


def _show_estimates(found: "Estimates") -> None:
    rows = (
        (name, f"{one.score:.3f}", "{:.3f} to {:.3f}".format(*one.interval))
        for name, one in found.models.items()
    )
    table(("Model", "Score", "95% interval"), rows)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(escape_controls(f"Warning: {warning}"), file=sys.stderr)
