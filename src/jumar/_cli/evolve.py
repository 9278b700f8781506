"""`jumar evolve`, `jumar evolve ignition` and `jumar evolve export`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Typer

from jumar._cli import options as o
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import emit, say
from jumar._kernel.errors import InputError

if TYPE_CHECKING:
    from jumar._evolve.create import EvolveRequest

app = Typer()

_SEE_ALSO = "See also: jumar evolve ignition, jumar evolve export."
_SUITE = "A bundled suite, SUITE/TASK, a task's folder, or a folder of tasks. Repeatable."
_STARTS = "The agent to improve. Default: aide, or tuner without a model."
Improved = Annotated[str | None, Argument(help=_STARTS)]
First = Annotated[str, Argument(metavar="A", help="An outer agent, by name or folder.")]
Second = Annotated[str, Argument(metavar="B", help="The one to compare it with.")]
New = Annotated[Path, Argument(help="A new folder, for `jumar run --agent`.")]

_INNER = "Cap on each inner run."
_EACH = "Cap on each evolve run."
_METHOD = {
    "selection": Flag(list[str], "SUITE", f"Selects. {_SUITE}"),
    "held_out": Flag(list[str], "SUITE", "Gives the verdict. Likewise."),
    **o.MODEL,
    **o.CALLS,
    "inner_model": Flag(str, "NAME", "For inner runs. Default: --model."),
    **{f"inner_{name}": flag for name, flag in (o.SERVER | o.only(o.CALLS, "effort")).items()},
    **{f"inner_{name}": replace(flag, help=_INNER) for name, flag in o.BUDGET.items()},
    "seeds": Flag(int, "N", "In a grade. Default: 3.", bounds={"min": 1, "max": 100}),
    "pairs": Flag(int, "N", "In the verdict, at most.", bounds={"min": 3, "max": 1000}),
    "accept": Flag(str, "RULE", "race, or argmax: the best grade wins.", default="race"),
}
_RECURSIVE = {"recursive": o.switch("Each accepted agent writes the next.")}
_QUICKLY = {"quick": o.switch("Tiny budgets: a trial of the set-up.")}
_SIZE = _QUICKLY | o.BUDGET | o.MACHINES | o.SEED | o.SANDBOX
_IMPROVED = o.reworded(o.AGENT, agent=_STARTS)
_REPEATED = o.reworded(_SIZE, cost=_EACH, time=_EACH, seed="The first seed. Default: 0.")
_REPEATS = {"repeats": Flag(int, "N", "Evolve runs of each.", 3, bounds={"min": 2})}
_EXPORTED = {"candidate": Flag(int, "ID", "Default: the last that was accepted.")}
_START = {
    "outer": Flag(str, "NAME|DIR", "Rewrites it. Default: climber, or tuner."),
    "from_": Flag(str, "RUN[:ID]", "Start from an earlier run's candidate."),
}

_USUAL = {"inner_trials": 10, "inner_cost": 0.25, "inner_time": "5m", "seeds": 3, "pairs": 9}
_QUICK = {**_USUAL, "inner_trials": 3, "seeds": 1, "pairs": 3, "trials": 6}


@command(app, _START, _METHOD, _RECURSIVE, _SIZE, epilog=_SEE_ALSO)
def evolve(agent: Improved = None, *, as_json: o.Json = False, **keywords: Any) -> None:
    """Have one agent rewrite another, then judge the result on held-out tasks."""
    from jumar._cli.show import follow
    from jumar._evolve.create import start

    follow(partial(start, _request({**keywords, "agent": agent})), as_json)


@command(app, _REPEATS, _IMPROVED, _METHOD, _REPEATED, name="evolve ignition")
def ignition(first: First, second: Second, *, as_json: o.Json = False, **keywords: Any) -> None:
    """Compare two outer agents over several evolve runs. Repeat it to resume."""
    from jumar._cli import evolve_render, live
    from jumar._evolve.ignition import ignition as compare
    from jumar._runs.run import Callbacks

    request = _request(keywords)
    with live.LiveView(quiet=False) as view:
        report = compare(request, [first, second], keywords["repeats"], Callbacks(view.hear))
    emit(report) if as_json else evolve_render.ignition(report)


@command(app, _EXPORTED, name="evolve export")
def export(
    folder: New, run: o.Run = None, *, candidate: int | None, as_json: o.Json = False
) -> None:
    """Write an evolved agent, or any other candidate of its run, to a folder."""
    from jumar._evolve import create
    from jumar._runs.folder import find_run

    written = create.export(find_run(run, Path()), candidate, folder)
    said = f"Wrote candidate {written}. Use it with: jumar run --agent {folder}"
    emit({"candidate": written, "folder": str(folder)}) if as_json else say(said)


def _request(given: dict[str, Any]) -> "EvolveRequest":
    from jumar._evolve.create import EvolveRequest
    from jumar._evolve.setup import EvolveOptions
    from jumar._kernel.budget import Limits
    from jumar._runs.parts import with_address
    from jumar._runs.settings import limits_from, settings_from

    if given["accept"] not in ("race", "argmax"):
        raise InputError(f"--accept is race or argmax, not {given['accept']!r}.")
    if given["agent"] and given.get("from_"):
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
    shared = {"max_tokens": flags["max_tokens"], "sandbox": flags["sandbox"]}
    about = ("base_url", "price", "effort")
    inherited = about if model in (None, inner_model) else () if ":" in inner_model else about[:1]
    outer = settings_from(
        agent=flags.get("outer") or ("climber" if model else "tuner"),
        model=model,
        workers=flags["workers"],
        ray=flags["ray"],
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
    method = EvolveOptions(
        settings=with_address(inner),
        limits=limits_from(Limits(), "inner-", **{key: flags[f"inner_{key}"] for key in o.BUDGET}),
        selection=flags["selection"] or ["selection"],
        held_out=flags["held_out"] or ["transfer"],
        recursive=flags.get("recursive", False),
        branch=flags.get("from_"),
        **{key: flags[key] for key in ("seeds", "pairs", "accept")},
    )
    limits = limits_from(Limits(), **{key: flags[key] for key in o.BUDGET})
    return EvolveRequest(Path.cwd(), with_address(outer), method, limits, flags["seed"])
