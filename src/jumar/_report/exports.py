"""A run as a Markdown summary, as a table of candidates, and as a commit message."""

import re
import statistics
from collections.abc import Mapping
from dataclasses import replace

from jumar._kernel.lab.lab import Lab
from jumar._kernel.ledger.records import Judged
from jumar._tables.csv import for_spreadsheet
from jumar._text import count, dollars, escape_controls, one_line
from jumar._verdict import wording
from jumar._verdict.result import Result


def markdown(result: Result, diff: str) -> str:
    lines = [
        f"**Jumar's verdict: `{result.verdict or 'none yet'}`.** {_text(result.message or '')}",
        "",
    ]
    lines += [f"- **Audit:** {_text(sign)}" for sign in result.audit]
    lines += [f"- {_text(caveat)}" for caveat in result.caveats]
    for heads, *rows in wording.tables(result):
        cells = [heads, ["---"] * len(heads), *([*map(_text, row)] for row in rows)]
        lines += ["", *(f"| {' | '.join(row)} |" for row in cells)]
    if result.explanation:
        lines += ["", _text(wording.about_parts(result.explanation))]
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


def commit_message(result: Result, what: str, verdict: Judged | None) -> str:
    """`verdict` is on `what` is applied, which need not be the run's submission."""
    found = verdict.ruling if verdict else "no verdict"
    paragraphs = [one_line(f"Apply Jumar's {what} for {result.metric} ({found})")]
    if verdict:
        notes = [*(f"Audit: {sign}" for sign in verdict.audit), *verdict.caveats]
        rows = wording.metrics_rows(replace(result, metrics=verdict.metrics))
        paragraphs += [
            one_line(verdict.message),
            "\n".join(f"- {one_line(note)}" for note in notes),
            "\n".join(one_line("{}: {} to {} ({})".format(*row)) for row in rows),
        ]
    return "\n\n".join(filter(None, [*paragraphs, _spent(result)])) + "\n"


def _spent(result: Result) -> str:
    trials, cost = count(result.trials, "trial"), dollars(result.cost)
    return f"Run {result.run}, seed {result.seed}: {trials}, cost {cost}."


def _text(text: str) -> str:
    """No link, image, tag or mention can come of it."""
    return re.sub(r"([\\`*_\[\]<>|~#&$!])", r"\\\1", one_line(text)).replace("@", "@&#8203;")
