"""`jumar demo`, `run`, `check` and `resume`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from typer import Typer

from jumar._cli import options as o
from jumar._cli import render
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import emit

app = Typer()

_LOCAL = o.MODEL | o.BUDGET | o.WORKERS | o.SEED | o.SANDBOX
_AGENTS = {
    "goal": Flag(str, "TEXT", "What the agent is told to aim for."),
    **o.AGENT,
    "agent_command": Flag(
        str, "CMD", "A coding agent: claude-code, codex-cli, mini-swe-agent, or any."
    ),
    "agent_env": Flag(list[str], "NAME", "A variable for it. Repeatable."),
    "agent_path": Flag(list[str], "PATH", "What it may read. Repeatable."),
    "control": Flag(str, "NAME", "Also run best-of-n or tuner at the same budget, and compare."),
}
_OVERLAP = {"no_overlap": o.switch("Ask the model only when a slot is free: slower, but deeper.")}
_SWITCHES = {"fresh": o.switch("Tell the agent nothing of earlier runs.")}
_SWITCHES |= {"trim": o.switch("Drop the parts that do not help, before the verdict.")}
_MODELS = o.MODEL | o.CALLS
_MODELS |= {
    name: replace(flag, kind=list[str], help=f"{flag.help} Repeatable.")
    for name, flag in o.only(_MODELS, "model", "base_url", "price", "effort").items()
}
_RUN = o.TASK | _AGENTS | o.INTERVENTIONS | _MODELS | o.BUDGET | o.MACHINES | _OVERLAP | _SWITCHES


@command(app, o.only(o.TASK, "require", "pairs"), o.AGENT, _LOCAL)
def demo(*, as_json: o.Json = False, **keywords: Any) -> None:
    """Improve a small training program, with no key. Leaves the task in ./jumar-demo."""
    from jumar._project.bundled import TASKS, install

    run(task=install(TASKS / "digits", Path("jumar-demo")), as_json=as_json, **keywords)


@command(app, o.with_weco_spellings(_RUN), o.SEED, o.SANDBOX)
def run(task: o.Task = Path(), *, as_json: o.Json = False, **keywords: Any) -> None:
    """Search for better code, then judge whether it is. Changes none of your files."""
    from jumar._cli.show import follow
    from jumar._runs.search_run import search

    follow(search, as_json, task=task, **keywords)


@command(app, o.TASK, _LOCAL)
def check(task: o.Task = Path(), *, as_json: o.Json = False, **keywords: Any) -> None:
    """Measure the original and its noise, and say what the budget buys."""
    from jumar._cli.live import LiveView
    from jumar._runs import search_run

    with LiveView(quiet=True) as view:
        found = search_run.check(view.hear, task=task, **keywords)
    emit(found.to_dict()) if as_json else render.check(found)


@command(app, o.BUDGET, o.MACHINES, o.INTERVENTIONS)
def resume(run: o.Run = None, *, as_json: o.Json = False, **keywords: Any) -> None:
    """Carry on a stopped run. A larger total budget extends a finished one."""
    from jumar._cli.show import follow
    from jumar._kinds import any_kind, find, resume_any
    from jumar._runs.run import opened

    with opened(find(run), any_kind) as found:
        keywords["approve"] |= found.stored_setup.settings.approve
    follow(resume_any, as_json, run=run, **keywords)
