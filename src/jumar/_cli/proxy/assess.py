"""`jumar proxy assess` and `audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import option
from jumar._cli.terminal import emit
from jumar._kernel.errors import InputError

app = Typer()

_MEASURED = "A CSV table of models by domains, or the results of `jumar proxy run`."
_RESULTS = "The folder that `jumar proxy run` wrote, or its results.json."
_REFERENCE = option("FILE", "A CSV table: model, and a column for each target.")
_TARGETS = option("FILE", "A CSV table: target, domain, and optionally split.")
Models = Annotated[Path | None, option("FILE", "A CSV table: model and split.")]


@command(app)
def assess(
    measured: Annotated[Path, Argument(help=_MEASURED)],
    reference: Annotated[Path, _REFERENCE],
    targets: Annotated[Path, _TARGETS],
    models: Models = None,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Show how well an evaluator's scores match those of costlier benchmarks."""
    from jumar._cli.proxy import assess_render
    from jumar._project.outputs import write_output
    from jumar._proxy.assess import agreement
    from jumar._proxy.assess.measured import read_measured
    from jumar._proxy.assess.references import read_references
    from jumar._report.destination import check_destination

    check_destination(report, measured, reference, targets, models)
    references = read_references(reference, targets, models)
    scores, notes = read_measured(measured, references)
    found = agreement.assess(scores, references)
    if found["score"] is None:
        raise InputError(" ".join(["No target can be assessed.", *found["warnings"]]))
    found["warnings"] = [*notes, *found["warnings"]]
    if report:
        from jumar._report import page, proxy_data

        shown = proxy_data.assessed(scores, references, found)
        write_output(report, page.proxy_page(shown).encode())
    emit(found) if as_json else assess_render.assessment(found)


@command(app)
def audit(
    results: Annotated[Path, Argument(help=_RESULTS)],
    reference: Annotated[Path | None, _REFERENCE] = None,
    targets: Annotated[Path | None, _TARGETS] = None,
    models: Models = None,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Show what an evaluator's scores rest on: weights, groups, size, coverage and cost."""
    from jumar._cli.proxy import assess_render
    from jumar._project.outputs import write_output
    from jumar._proxy.assess.audit import audit as diagnose
    from jumar._proxy.assess.measured import read_results, refuse_mismatch
    from jumar._proxy.assess.references import read_references
    from jumar._report.destination import check_destination

    check_destination(report, results, reference, targets, models)
    if (reference or targets or models) and not (reference and targets):
        raise InputError("To audit against references, give both --reference and --targets.")
    run, references = read_results(results), None
    if reference and targets:
        references = read_references(reference, targets, models)
        refuse_mismatch(results, run.scores(), references)
    found = diagnose(run, references)
    if report:
        from jumar._report import page, proxy_data

        shown = proxy_data.audited(run, references, found)
        write_output(report, page.proxy_page(shown).encode())
    emit(found) if as_json else assess_render.audit(found)
