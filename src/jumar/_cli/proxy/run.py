"""`jumar proxy freeze`, `run` and `research`."""

import itertools
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import bullets, emit, figure, say, table
from jumar._kernel.errors import InputError
from jumar._text import dollars

if TYPE_CHECKING:
    from jumar._proxy.evaluators.panel import PanelModel
    from jumar._proxy.evaluators.results import Answer

app = Typer()

Evaluator = Annotated[Path, Argument(help="The evaluator's folder.")]
_JUDGE = {"judge": Flag(str, "NAME", "The model that marks `judge` questions.")}
_SERVER = o.reworded(
    o.SERVER, base_url="Of the models with bare names.", price="Theirs, per million tokens."
)
_MODEL_COST = {"model_cost": Flag(float, "USD", "Cap on each measured model.")}
_WORKERS = o.reworded(o.WORKERS, workers="Calls at once. Default: 8.")
_FEWEST = {
    "min_questions": Flag(int, "N", "Distinct questions needed to freeze.", 100, bounds={"min": 1})
}
_PILOT = {"pilot": Flag(Path, "RESULTS", "Of `proxy run`, to check for truncation.")}
_COLUMNS = "A table of them: model, and perhaps address, base_url, price_in and price_out."
_RUN = {
    "model": Flag(list[str], "NAME", "Repeatable."),
    "models": Flag(Path, "FILE", _COLUMNS),
    **(_JUDGE | _SERVER | o.only(o.BUDGET, "cost") | _MODEL_COST),
    "output": Flag(Path, "DIR", "For the answers and results.", Path("jumar-results"), ("-o",)),
}
_FILES = {
    "pool": Flag(Path, "DIR", "Questions to draw on; and any .md or .txt.", o.REQUIRED),
    "reference": Flag(Path, "FILE", "The models' scores on the targets.", o.REQUIRED),
    "targets": Flag(Path, "FILE", "target, domain, split, description.", o.REQUIRED),
    "models": Flag(Path, "FILE", "The panel, with a `split` column.", o.REQUIRED),
    "output": Flag(Path, "DIR", "For the frozen evaluator.", Path("jumar-evaluator"), ("-o",)),
}
_RESEARCHER = o.AGENT | o.HINT | o.only(o.MODEL, "model") | _JUDGE | _SERVER | o.CALLS
_CAPS = {
    "cost": Flag(float, "USD", "Shared among those of the next three not given."),
    "researcher_cost": Flag(float, "USD", "Cap on --model."),
    "pilot_cost": Flag(float, "USD", "Cap on all pilots."),
    "assessment_cost": Flag(float, "USD", "Half of it is for the random sample."),
    **_MODEL_COST,
}
_LIMITS = {
    "trials": Flag(int, "N", "Cap on the versions tried."),
    "time": Flag(str, "DURATION", "The deadline to freeze."),
}


@command(app, _PILOT, _FEWEST, _JUDGE, o.only(_SERVER, "base_url"), o.SANDBOX)
def freeze(
    evaluator: Evaluator, *, pilot: Path | None, as_json: o.Json = False, **keywords: Any
) -> None:
    """Check an evaluator, and fix it by its hash."""
    from jumar._proxy.evaluators import running

    judge = _member(keywords["judge"], keywords["base_url"], None)
    options = running.EvaluatorOptions(judge=judge, sandbox=keywords["sandbox"])
    frozen = running.freeze(evaluator, pilot, keywords["min_questions"], options)
    found = {"evaluator": frozen.sha256, "questions": len(frozen.questions)}
    said = "Frozen: {questions} questions, with the SHA-256 {evaluator}".format(**found)
    emit(found) if as_json else say(said)


@command(app, _RUN, _WORKERS, o.SANDBOX)
def run(evaluator: Evaluator, *, output: Path, as_json: o.Json = False, **keywords: Any) -> None:
    """Measure models with an evaluator. Repeat it to resume: no answer is paid for twice."""
    from jumar._proxy.evaluators import running
    from jumar._proxy.evaluators.panel import named, read_panel
    from jumar._proxy.evaluators.runner import gaps
    from jumar._runs.settings import settings_from

    done = itertools.count(1)

    def progress(answer: "Answer", size: int) -> None:
        if (at := next(done)) % max(size // 10, 1) == 0:
            print(f"  {at:,} of {size:,}", file=sys.stderr)

    model, models, judge = map(keywords.pop, ("model", "models", "judge"))
    base_url, price = map(keywords.pop, _SERVER)
    _positive(cost=keywords["cost"], model_cost=keywords["model_cost"])
    rates = settings_from(price=price, workers=keywords["workers"]).price
    panel = [named(name, base_url, rates) for name in model or []]
    panel += read_panel(models, base_url, rates) if models else []
    options = running.EvaluatorOptions(judge=_member(judge, base_url, rates), **keywords)
    try:
        results, spent = running.run(evaluator, panel, output, options, progress)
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
    cells = {m: [figure(s, missing="") for s in scores[m].values()] for m in scores}
    rows = [[m, *cells[m], f"{int(100 * coverage[m])}%", cut[m]] for m in scores]
    table(["Model", *results.domains, "Completed", "Truncated"], rows)
    bullets(notes)
    return say(f"Cost {dollars(spent)}. Next: ", (f"jumar proxy audit {output}", "bold"))


@command(app, _FILES, _RESEARCHER, _CAPS, _LIMITS, _FEWEST, _WORKERS, o.SEED, o.SANDBOX)
def research(*, as_json: o.Json = False, **keywords: Any) -> None:
    """Have an agent design an evaluator, then assess it once on sealed models and targets."""
    from jumar._cli.show import follow
    from jumar._kernel.budget import Limits
    from jumar._proxy.evaluators.panel import read_panel
    from jumar._proxy.research.create import ResearchOptions, start
    from jumar._proxy.research.setup import Caps
    from jumar._runs.settings import limits_from, settings_from

    files, caps, limits = (o.take(keywords, group) for group in (_FILES, _CAPS, _LIMITS))
    hint, judge, fewest, seed = map(keywords.pop, ("hint", "judge", "min_questions", "seed"))
    model, base_url = keywords["model"], keywords["base_url"]
    _positive(**caps)
    parts = {name: caps[f"{name}_cost"] for name in ("researcher", "pilot", "assessment")}
    shares = _shared(caps["cost"], parts if model else {**parts, "researcher": 0.0})
    keywords["agent"] = keywords["agent"] or ("climber" if model else "tuner")
    settings = settings_from(**keywords)
    own = _member(model, base_url, settings.price)
    address = {key: getattr(own, key, None) for key in ("base_url", "price")}
    request = ResearchOptions(
        **files,
        settings=settings.model_copy(update=address),
        panel=read_panel(files["models"], base_url, settings.price),
        judge=_member(judge, base_url, settings.price),
        caps=Caps(
            researcher=shares["researcher"] or None,
            pilots=shares["pilot"],
            assessment=shares["assessment"],
            model=caps["model_cost"],
        ),
        limits=limits_from(Limits(), **limits),
        fewest=fewest,
        seed=seed,
    )
    follow(partial(start, Path.cwd(), request), as_json, hint=hint)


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
