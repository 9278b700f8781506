"""Printing a run of any kind."""

import jumar
from jumar._cli import evolve_render, render
from jumar._cli.outcome import emit
from jumar._evolve.findings import EvolveResult
from jumar._kernel.words import count, dollars
from jumar._project.store import RunFolder


def present(folder: RunFolder, as_json: bool) -> None:
    result = jumar.show(folder.path)
    if as_json:
        return emit(result.to_dict())
    cost = ""
    if (control := result.control) and isinstance(result, EvolveResult):
        cost = f"It took {dollars(control.cost)} of the cost below."
    elif control:
        cost = f"It used {count(control.trials, 'trial')}, and a further {dollars(control.cost)}."
    render.result(result, jumar.diff(folder.path), folder.name, cost)
    advice = render.next_command(result, folder.name)
    if isinstance(result, EvolveResult):
        evolve_render.evolution(result)
        advice = advice.replace("jumar apply", "jumar evolve export my-agent")
    return render.say("Next: ", (advice, "bold"))
