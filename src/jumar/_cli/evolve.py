"""`jumar evolve`, `jumar evolve ignition` and `jumar evolve export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from jumar._cli import options as o
from jumar._cli.exit import emit, handled
from jumar._kernel.errors import InputError

if TYPE_CHECKING:
    from jumar._evolve.create import EvolveRequest

_SUITE = "A bundled suite, SUITE/TASK, a task's folder, or a folder of tasks. Repeatable."
_STARTS = "The agent to improve. Default: aide, or tuner without a model."
Branch = Annotated[
    str | None, Option("--from", metavar="RUN[:ID]", help="Start from an earlier run's candidate.")
]
Selection = Annotated[list[str] | None, Option(metavar="SUITE", help=f"Selects. {_SUITE}")]
HeldOut = Annotated[list[str] | None, Option(metavar="SUITE", help="Gives the verdict. Likewise.")]
InnerModel = Annotated[str | None, Option(metavar="NAME", help="For inner runs. Default: --model.")]
InnerTrials = Annotated[int | None, Option(metavar="N", help="Cap on each inner run.")]
InnerCost = Annotated[float | None, Option(metavar="USD", help="Cap on each inner run.")]
InnerTime = Annotated[str | None, Option(metavar="DURATION", help="Cap on each inner run.")]
Seeds = Annotated[int | None, Option(metavar="N", min=1, max=100, help="In a grade. Default: 3.")]
Pairs = Annotated[int | None, Option(metavar="N", min=3, max=1000, help="In the verdict, at most.")]
Accept = Annotated[str, Option(metavar="RULE", help="race, or argmax: the best grade wins.")]
Recursive = Annotated[bool, Option("--recursive", help="Each accepted agent writes the next.")]
Quick = Annotated[bool, Option("--quick", help="Tiny budgets: a trial of the set-up.")]

_USUAL = {"inner_trials": 10, "inner_cost": 0.25, "inner_time": "5m", "seeds": 3, "pairs": 8}
_QUICK = {**_USUAL, "inner_trials": 3, "seeds": 1, "pairs": 3, "trials": 6}


def evolve(
    context: Context,
    agent: Annotated[str | None, Argument(help=_STARTS)] = None,
    outer: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Rewrites it. Default: climber, or tuner.")
    ] = None,
    branch: Branch = None,
    selection: Selection = None,
    held_out: HeldOut = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    max_tokens: o.MaxTokens = None,
    inner_model: InnerModel = None,
    inner_base_url: o.BaseUrl = None,
    inner_price: o.Price = None,
    inner_effort: o.Effort = None,
    inner_trials: InnerTrials = None,
    inner_cost: InnerCost = None,
    inner_time: InnerTime = None,
    seeds: Seeds = None,
    pairs: Pairs = None,
    accept: Accept = "race",
    recursive: Recursive = False,
    quick: Quick = False,
    trials: o.Trials = None,
    cost: o.Cost = None,
    time: o.Time = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    seed: o.Seed = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Have one agent rewrite another, then judge the result on held-out tasks."""
    from jumar._cli.live import LiveView
    from jumar._cli.show import present
    from jumar._evolve.create import start
    from jumar._runs.run import Callbacks

    with handled(as_json):
        request = _request(context.params)
        with LiveView(quiet=False) as view:
            folder = start(request, Callbacks(view.hear))
        present(folder, as_json)


def ignition(
    context: Context,
    first: Annotated[str, Argument(metavar="A", help="An outer agent, by name or folder.")],
    second: Annotated[str, Argument(metavar="B", help="The one to compare it with.")],
    repeats: Annotated[int, Option(metavar="N", min=2, help="Evolve runs of each.")] = 3,
    agent: Annotated[str | None, Option(metavar="NAME|DIR", help=_STARTS)] = None,
    selection: Selection = None,
    held_out: HeldOut = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    max_tokens: o.MaxTokens = None,
    inner_model: InnerModel = None,
    inner_base_url: o.BaseUrl = None,
    inner_price: o.Price = None,
    inner_effort: o.Effort = None,
    inner_trials: InnerTrials = None,
    inner_cost: InnerCost = None,
    inner_time: InnerTime = None,
    seeds: Seeds = None,
    pairs: Pairs = None,
    accept: Accept = "race",
    quick: Quick = False,
    trials: o.Trials = None,
    cost: Annotated[float | None, Option(metavar="USD", help="Cap on each evolve run.")] = None,
    time: Annotated[str | None, Option(metavar="DURATION", help="Cap on each evolve run.")] = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    seed: Annotated[int | None, Option(metavar="N", help="The first seed. Default: 0.")] = None,
    no_sandbox: o.NoSandbox = False,
    as_json: o.Json = False,
) -> None:
    """Compare two outer agents over several evolve runs. Repeat it to resume."""
    from jumar._cli import evolve_render
    from jumar._cli.live import LiveView
    from jumar._evolve import ignition as test
    from jumar._runs.run import Callbacks

    with handled(as_json):
        request = _request(context.params)
        with LiveView(quiet=False) as view:
            report = test.ignition(request, [first, second], repeats, Callbacks(view.hear))
        emit(report) if as_json else evolve_render.ignition(report)


def export(
    folder: Annotated[Path, Argument(help="A new folder, for `jumar run --agent`.")],
    run: o.Run = None,
    candidate: Annotated[
        int | None, Option(metavar="ID", help="Default: the last that was accepted.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Write an evolved agent, or any other candidate of its run, to a folder."""
    from jumar._cli import render
    from jumar._evolve import create
    from jumar._runs.folder import find_run

    with handled(as_json):
        written = create.export(find_run(run, Path()), candidate, folder)
        said = f"Wrote candidate {written}. Use it with: jumar run --agent {folder}"
        emit({"candidate": written, "folder": str(folder)}) if as_json else render.say(said)


def _request(given: dict[str, Any]) -> "EvolveRequest":
    from jumar._evolve.create import EvolveRequest
    from jumar._evolve.setup import EvolveOptions
    from jumar._kernel.budget import Limits
    from jumar._runs.parts import with_address
    from jumar._runs.settings import limits_from, settings_from

    if given["accept"] not in ("race", "argmax"):
        raise InputError(f"--accept is race or argmax, not {given['accept']!r}.")
    if given["agent"] and given.get("branch"):
        raise InputError("Name an agent or give --from, not both.")
    model, inner_model = given["model"], given["inner_model"] or given["model"]
    if not inner_model and any(given[k] for k in ("base_url", "price", "inner_base_url")):
        raise InputError("--base-url and --price are for a model. Name one with --model.")
    defaults = dict(_QUICK if given["quick"] else _USUAL)
    if not inner_model:
        del defaults["inner_cost"], defaults["inner_time"]
    elif not given["quick"]:
        del defaults["inner_trials"]
    flags = {**given, **{key: value for key, value in defaults.items() if given[key] is None}}
    shared = {"max_tokens": flags["max_tokens"], "sandbox": not flags["no_sandbox"]}
    about = ("base_url", "price", "effort")
    inherited = about if model in (None, inner_model) else () if ":" in inner_model else about[:1]
    outer = settings_from(
        agent=flags.get("outer") or ("climber" if model else "tuner"),
        model=model,
        workers=flags["workers"],
        ray=flags["ray"] or None,
        **{key: flags[key] for key in about if model},
        **shared,
    )
    inner = settings_from(
        "inner-" * bool(given["inner_model"] or given["inner_price"] or given["inner_effort"]),
        agent=flags["agent"] or ("aide" if inner_model else "tuner"),
        model=inner_model,
        **{k: flags[f"inner_{k}"] or (flags[k] if k in inherited else None) for k in about},
        **shared,
    )
    caps = ("trials", "cost", "time")
    method = EvolveOptions(
        settings=with_address(inner),
        limits=limits_from(Limits(), "inner-", **{key: flags[f"inner_{key}"] for key in caps}),
        selection=list(flags["selection"] or ["selection"]),
        held_out=list(flags["held_out"] or ["transfer"]),
        recursive=flags.get("recursive", False),
        branch=flags.get("branch"),
        **{key: flags[key] for key in ("seeds", "pairs", "accept")},
    )
    limits = limits_from(Limits(), **{key: flags[key] for key in caps})
    return EvolveRequest(Path.cwd(), with_address(outer), method, limits, flags["seed"])
