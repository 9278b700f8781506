"""`jumar proxy freeze`, `run` and `research`."""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from jumar._cli import options as o
from jumar._cli.exit import emit, handled
from jumar._kernel.errors import InputError

if TYPE_CHECKING:
    from jumar._proxy.evaluators.panel import PanelModel
    from jumar._proxy.evaluators.results import Answer

app = typer.Typer()

Evaluator = Annotated[Path, Argument(help="The evaluator's folder.")]
Judge = Annotated[
    str | None, Option(metavar="NAME", help="The model that marks `judge` questions.")
]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="Of the models with bare names.")]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="Theirs, per million tokens.")]
ModelCost = Annotated[float | None, Option(metavar="USD", help="Cap on each measured model.")]
Workers = Annotated[int | None, Option(metavar="N", help="Calls at once. Default: 8.")]
Fewest = Annotated[int, Option(metavar="N", min=1, help="Distinct questions needed to freeze.")]
_PANEL = "A table of them: model, and perhaps address, base_url, price_in and price_out."


@app.command()
def freeze(
    evaluator: Evaluator,
    pilot: Annotated[
        Path | None, Option(metavar="RESULTS", help="Of `proxy run`, to check for truncation.")
    ] = None,
    min_questions: Fewest = 100,
    judge: Judge = None,
    base_url: BaseUrl = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Check an evaluator, and fix it by its hash."""
    from jumar._cli.render import say
    from jumar._proxy.evaluators import running

    with handled(as_json):
        terms = running.EvaluatorOptions(
            judge=_member(judge, base_url, None), sandbox=not no_sandbox
        )
        frozen = running.freeze(evaluator, pilot, min_questions, terms)
        found = {"evaluator": frozen.sha256, "questions": len(frozen.questions)}
        said = "Frozen: {questions} questions, with the SHA-256 {evaluator}".format(**found)
        emit(found) if as_json else say(said)


@app.command()
def run(
    evaluator: Evaluator,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Repeatable.")] = None,
    models: Annotated[Path | None, Option(metavar="FILE", help=_PANEL)] = None,
    judge: Judge = None,
    base_url: BaseUrl = None,
    price: Price = None,
    cost: o.Cost = None,
    model_cost: ModelCost = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the answers and results.")
    ] = Path("jumar-results"),
    workers: Workers = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Measure models with an evaluator. Repeat it to resume: no answer is paid for twice."""
    from jumar._cli.render import say, table
    from jumar._proxy.evaluators import running
    from jumar._proxy.evaluators.panel import named, read_panel
    from jumar._proxy.evaluators.runner import gaps
    from jumar._runs.settings import settings_from
    from jumar._text import dollars

    done = itertools.count(1)

    def progress(answer: "Answer", size: int) -> None:
        if (at := next(done)) % max(size // 10, 1) == 0:
            print(f"  {at:,} of {size:,}", file=sys.stderr)

    with handled(as_json):
        _positive(cost=cost, model_cost=model_cost)
        rates = settings_from(price=price, workers=workers).price
        panel = [named(name, base_url, rates) for name in model or []]
        panel += read_panel(models, base_url, rates) if models else []
        terms = running.EvaluatorOptions(
            judge=_member(judge, base_url, rates),
            cost=cost,
            model_cost=model_cost,
            workers=workers,
            sandbox=not no_sandbox,
        )
        try:
            results, spent = running.run(evaluator, panel, output, terms, progress)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Answers are kept. Repeat the command to carry on.") from None
        scores, coverage = results.scores(), results.coverage()
        cut = {m: sum(a.truncated for a in results.answers if a.model == m) for m in scores}
        notes = [*gaps(results), *["The evaluator is not frozen."] * (not results.frozen)]
        if as_json:
            found = {
                m: {"scores": scores[m], "coverage": coverage[m], "truncated": cut[m]} for m in cut
            }
            about = {"evaluator": results.evaluator, "frozen": results.frozen, "cost": spent}
            return emit({**about, "models": found, "warnings": notes})
        cells = {m: [None if s is None else f"{s:.3f}" for s in scores[m].values()] for m in scores}
        rows = [[m, *cells[m], f"{int(100 * coverage[m])}%", cut[m]] for m in scores]
        table(["Model", *results.domains, "Completed", "Truncated"], rows)
        for note in notes:
            say(("  - ", "yellow"), note)
        return say(f"Cost {dollars(spent)}. Next: ", (f"jumar proxy audit {output}", "bold"))


@app.command()
def research(
    pool: Annotated[Path, Option(metavar="DIR", help="Questions to draw on; and any .md or .txt.")],
    reference: Annotated[Path, Option(metavar="FILE", help="The models' scores on the targets.")],
    targets: Annotated[Path, Option(metavar="FILE", help="target, domain, split, description.")],
    models: Annotated[Path, Option(metavar="FILE", help="The panel, with a `split` column.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the frozen evaluator.")
    ] = Path("jumar-evaluator"),
    agent: o.Agent = None,
    hint: o.Hint = None,
    model: o.Model = None,
    judge: Judge = None,
    base_url: BaseUrl = None,
    price: Price = None,
    effort: o.Effort = None,
    max_tokens: o.MaxTokens = None,
    cost: Annotated[
        float | None, Option(metavar="USD", help="Shared among those of the next three not given.")
    ] = None,
    researcher_cost: Annotated[float | None, Option(metavar="USD", help="Cap on --model.")] = None,
    pilot_cost: Annotated[float | None, Option(metavar="USD", help="Cap on all pilots.")] = None,
    assessment_cost: Annotated[
        float | None, Option(metavar="USD", help="Half of it is for the random sample.")
    ] = None,
    model_cost: ModelCost = None,
    trials: Annotated[int | None, Option(metavar="N", help="Cap on the versions tried.")] = None,
    time: Annotated[str | None, Option(metavar="DURATION", help="The deadline to freeze.")] = None,
    min_questions: Fewest = 100,
    workers: Workers = None,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Have an agent design an evaluator, then assess it once on sealed models and targets."""
    from jumar._cli.live import LiveView
    from jumar._cli.show import present
    from jumar._kernel.budget import Limits
    from jumar._proxy.evaluators.panel import read_panel
    from jumar._proxy.research.create import ResearchOptions, start
    from jumar._proxy.research.setup import Caps
    from jumar._runs.run import Callbacks
    from jumar._runs.settings import limits_from, settings_from

    with handled(as_json):
        parts = {"researcher": researcher_cost, "pilot": pilot_cost, "assessment": assessment_cost}
        _positive(cost=cost, model_cost=model_cost, **{f"{k}_cost": v for k, v in parts.items()})
        shares = _shared(cost, parts if model else {**parts, "researcher": 0.0})
        settings = settings_from(
            agent=agent or ("climber" if model else "tuner"),
            model=model,
            base_url=base_url,
            price=price,
            effort=effort,
            max_tokens=max_tokens,
            workers=workers,
            sandbox=not no_sandbox,
        )
        own = _member(model, base_url, settings.price)
        address = {key: getattr(own, key, None) for key in ("base_url", "price")}
        request = ResearchOptions(
            pool=pool,
            reference=reference,
            targets=targets,
            models=models,
            output=output,
            settings=settings.model_copy(update=address),
            panel=read_panel(models, base_url, settings.price),
            judge=_member(judge, base_url, settings.price),
            caps=Caps(
                researcher=shares["researcher"] or None,
                pilots=shares["pilot"],
                assessment=shares["assessment"],
                model=model_cost,
            ),
            limits=limits_from(Limits(), trials=trials, time=time),
            fewest=min_questions,
            seed=seed,
        )
        with LiveView(quiet=False) as view:
            folder = start(Path.cwd(), request, Callbacks(view.hear, hint))
        present(folder, as_json)


def _member(
    model: str | None, base_url: str | None, price: tuple[float, float] | None
) -> "PanelModel | None":
    from jumar._proxy.evaluators.panel import named

    return named(model, base_url, price) if model else None


def _positive(**caps: float | None) -> None:
    for name, cap in caps.items():
        if cap is not None and not 0 < cap < float("inf"):
            raise InputError(f"--{name.replace('_', '-')} must be a number above 0.")


def _shared(cost: float | None, parts: dict[str, float | None]) -> dict[str, float | None]:
    if cost is None:
        return parts
    left, unset = cost - sum(filter(None, parts.values())), list(parts.values()).count(None)
    if left < 0 or (unset and left == 0):
        raise InputError("The separate caps add up to more than --cost allows.")
    return {name: left / unset if cap is None else cap for name, cap in parts.items()}
