"""The viewer's list of a task's runs, side by side."""

from html import escape
from pathlib import Path

from jumar._kernel.errors import JumarError
from jumar._kinds import any_kind
from jumar._report.page import asset
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.run import opened
from jumar._text import dollars, duration, number

_HEADS = ["Run", "Verdict", "Metric", "Original", "Result", "Gain", "Interval"]
_HEADS += ["By", "Trials", "Cost", "Time"]
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Jumar: runs</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>{style}</style><main><h1 class="neutral">Runs</h1>
<p class="quiet">Each gain is over that run's own original. Two are comparable only if the runs
share that, and the metric.</p>
<div class="wide"><table><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table></div>"""


def run_list(root: Path) -> str:
    heads = "".join(f"<th>{head}</th>" for head in _HEADS)
    rows = "".join(map(_row, reversed(list_runs(root))))
    return _PAGE.format(style=asset("page.css"), heads=heads, rows=rows)


def _row(folder: RunFolder) -> str:
    name = escape(folder.id)
    try:
        with opened(folder, any_kind) as run:
            found, setup = run.result(), run.stored_setup
    except JumarError as error:
        return f'<tr><td>{name}</td><td colspan="{len(_HEADS) - 1}">{escape(str(error))}</td></tr>'
    old, new, settings = found.original, found.result, setup.settings
    who = [setup.kind, settings.agent or settings.agent_command, settings.model]
    cells = [
        (found.verdict or ("running" if folder.at_work else "stopped")).replace("_", " "),
        found.metric,
        "" if old is None else number(old, new),
        "" if new is None else number(new, old),
        "" if found.gain is None else number(found.gain),
        " to ".join(map(number, found.interval or ())),
        ", ".join(filter(None, who)),
        f"{found.trials:,}",
        dollars(found.cost),
        duration(found.seconds),
    ]
    rest = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
    return f'<tr><td><a href="/{name}">{name}</a></td>{rest}</tr>'
