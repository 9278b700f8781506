"""A run as a Markdown summary, as a table of candidates, and as a commit message."""

import re
import statistics
from collections.abc import Mapping

from jumar._kernel.lab.lab import Lab
from jumar._tables.csv import for_spreadsheet
from jumar._text import count, dollars, escape_controls
from jumar._verdict import wording
from jumar._verdict.result import Result


def markdown(result: Result, diff: str) -> str:
    lines = [
        f"**Jumar's verdict: `{result.verdict or 'none yet'}`.** {_text(result.message or '')}",
        "",
    ]
    lines += [f"- **Audit:** {_text(sign)}" for sign in result.audit]
    lines += [f"- {_text(caveat)}" for caveat in result.caveats]
    if rows := wording.metrics_rows(result):
        cells = [wording.METRICS_HEADS, ["---"] * 4, *([*map(_text, row)] for row in rows)]
        lines += ["", *(f"| {' | '.join(row)} |" for row in cells)]
    lines += ["", _spent(result), ""]
    if diff:
        lines += [Lab.quote(escape_controls(diff)).replace("\n", "diff\n", 1), ""]
    return "\n".join(lines)


def table(result: Result, metrics: Mapping[int, Mapping[str, float]]) -> str:
    """`metrics` has each candidate's tracked numbers, on the public split."""
    names = list(dict.fromkeys(name for found in metrics.values() for name in found))
    header = ["id", "parent", "status", "trials", "mean_score", "change", "idea", "reason"]
    rows = []
    for c in result.candidates:
        mean = statistics.fmean(c.scores) if c.scores else None
        rows.append([c.id, c.parent, c.status, len(c.scores), mean, c.change, c.idea, c.reason])
        rows[-1] += map(metrics[c.id].get, names)
    return for_spreadsheet([[*header, *names], *rows])


def commit_message(result: Result) -> str:
    notes = [*(f"Audit: {sign}" for sign in result.audit), *result.caveats]
    paragraphs = [
        _line(f"Apply Jumar's submission for {result.metric} ({result.verdict})"),
        _line(result.message or ""),
        "\n".join(f"- {_line(note)}" for note in notes),
        "\n".join(_line("{}: {} to {} ({})".format(*row)) for row in wording.metrics_rows(result)),
        _spent(result),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _spent(result: Result) -> str:
    trials, cost = count(result.trials, "trial"), dollars(result.cost)
    return f"Run {result.run}, seed {result.seed}: {trials}, cost {cost}."


def _line(text: str) -> str:
    return escape_controls(" ".join(text.split()))


def _text(text: str) -> str:
    """No link, image, tag or mention can come of it."""
    return re.sub(r"([\\`*_\[\]<>|~#&$!])", r"\\\1", _line(text)).replace("@", "@&#8203;")
