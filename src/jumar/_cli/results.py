"""Printing a run of any kind."""

import jumar
from jumar._cli import evolve_render, render
from jumar._cli.outcome import emit
from jumar._evolve.findings import EvolveResult
from jumar._project.store import RunFolder


def present(folder: RunFolder, as_json: bool) -> None:
    result = jumar.show(folder.path)
    if as_json:
        return emit(result.to_dict())
    render.result(result, jumar.diff(folder.path), folder.name)
    advice = render.next_command(result, folder.name)
    if isinstance(result, EvolveResult):
        evolve_render.evolution(result)
        advice = advice.replace("jumar apply", "jumar evolve export my-agent")
    return render.say("Next: ", (advice, "bold"))
