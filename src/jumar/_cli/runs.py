"""The commands on runs that exist: `hint`, `runs`, `show`, `diff`, `apply` and `clean`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

import jumar
from jumar._cli import options as o
from jumar._cli import render
from jumar._cli.command import command
from jumar._cli.options import Flag
from jumar._cli.terminal import emit, say

app = Typer()

Advice = Annotated[str, Argument(help="Advice for the agent.")]
_APPLY = {
    "candidate": Flag(int, "ID", "Default: the submission."),
    "trimmed": o.switch("Only the parts that `explain` kept."),
    "force": o.switch("Whatever the verdict, or later edits."),
    "branch": Flag(str, "NAME", "Commit to this new git branch instead."),
}


@command(app)
def hint(text: Advice, run: o.Run = None) -> None:
    """Give the agent a hint, also while its search goes on."""
    jumar.hint(text, run)
    print("The agent will have it from its next step.")


@command(app)
def runs(task: o.Task = Path(), as_json: o.Json = False) -> None:
    """List the task's runs."""
    results = jumar.runs(task)
    if as_json:
        rows = [result.to_dict() for result in results]
        emit({"runs": [{k: v for k, v in r.items() if k != "candidates"} for r in rows]})
    else:
        render.runs(results)


@command(app, {"candidate": Flag(int, "ID", "Show this one's prompt, reply and log.")})
def show(run: o.Run = None, *, candidate: int | None, as_json: o.Json = False) -> None:
    """Show a run's verdict, or how far it has come."""
    from jumar._cli.show import present
    from jumar._kinds import any_kind, find
    from jumar._runs.run import opened

    if candidate is None:
        present(find(run), as_json)
    else:
        with opened(find(run, candidate=candidate), any_kind) as found:
            details = found.candidate_details(candidate)
        emit(details) if as_json else render.candidate_details(details)


@command(app, {"candidate": Flag(int, "ID", "Default: the submission.")})
def diff(run: o.Run = None, *, candidate: int | None, as_json: o.Json = False) -> None:
    """Print the change against the original, as a patch."""
    patch = jumar.diff(run, candidate=candidate)
    emit({"diff": patch}) if as_json else render.patch(patch)


@command(app, _APPLY)
def apply(
    run: o.Run = None, *, branch: str | None, as_json: o.Json = False, **keywords: Any
) -> None:
    """Write the submission into your files. Never overwrites your own later edits."""
    written = jumar.apply(run, branch=branch, **keywords)
    emit({"applied": list(map(str, written))}) if as_json else render.applied(written, branch)


@command(app)
def clean(task: o.Task = Path(), as_json: o.Json = False) -> None:
    """Remove the folders that killed commands left. Keeps every run."""
    from jumar._project.config import locate
    from jumar._runs import folder

    removed = list(map(str, folder.clean(locate(task)[0])))
    said = "\n".join(f"Removed {path}" for path in removed) or "There is nothing to remove."
    emit({"removed": removed}) if as_json else say(said)
