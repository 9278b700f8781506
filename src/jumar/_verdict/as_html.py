"""A result as a notebook shows it. It has no script, and takes its colours from the page."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from jumar._text import count, dollars, duration, number
from jumar._verdict import wording

if TYPE_CHECKING:
    from jumar._verdict.attribution.explanation import Explanation
    from jumar._verdict.result import Check, Result

Estimate = tuple[str, float | None, tuple[float, float] | None]
"""A name, a gain and its interval."""

_WIDTH = 240


def result(found: "Result") -> str:
    verdict = (found.verdict or "no verdict yet").replace("_", " ")
    gains: list[Estimate] = [(f"Gain in {found.metric}", found.gain, found.interval)]
    gains += [(name, one.gain, one.interval) for name, one in found.transfers.items()]
    spent = f"{count(found.trials, 'trial')}, {dollars(found.cost)}, {duration(found.seconds)}"
    return _block(
        f"<p><b>{verdict.capitalize()}.</b> {escape(found.message or '')}</p>",
        *(_estimates([gain]) for gain in gains),  # each has a scale of its own
        *(_table([map(escape, row) for row in rows]) for rows in wording.tables(found)),
        _list([*(f"Audit: {sign}" for sign in found.audit), *found.caveats]),
        f"<p>Run {escape(f'{found.run}: {spent}')}.</p>",
    )


def explanation(found: "Explanation") -> str:
    parts = [
        (
            f"{part.id}. {part.idea} ({'kept' if part.kept else 'dropped'})",
            part.effect,
            part.interval,
        )
        for part in found.parts
    ]
    return _block(f"<p>{escape(found.message)}</p>", _estimates(parts))


def check(found: "Check") -> str:
    rows = [
        (f"The original's {found.metric}", number(found.original)),
        ("Noise of one trial", "unknown" if found.noise is None else number(found.noise)),
        ("A trial takes", duration(found.trial_seconds)),
        ("The verdict takes up to", count(found.pairs, "pair")),
    ]
    return _block(_table([map(escape, row) for row in rows]), _list(found.warnings))


def _estimates(rows: Sequence[Estimate]) -> str:
    """Each as a dot on its interval, beside a line at zero."""
    known = [(name, gain, span or (gain, gain)) for name, gain, span in rows if gain is not None]
    ends = [0.0, *(end for _, _, span in known for end in span)]

    def x(value: float) -> str:
        return f"{8 + (_WIDTH - 16) * (value - min(ends)) / (max(ends) - min(ends) or 1):.1f}"

    return _table(
        [
            escape(name),
            number(gain) + (f" ({number(low)} to {number(high)})" if low != high else ""),
            f'<svg width="{_WIDTH}" height="20" stroke="currentColor" fill="currentColor">'
            f'<path d="M{x(0)} 0v20" opacity=".4"/><path d="M{x(low)} 10H{x(high)}"/>'
            f'<circle cx="{x(gain)}" cy="10" r="4"/></svg>',
        ]
        for name, gain, (low, high) in known
    )


def _table(rows: Iterable[Iterable[str]]) -> str:
    cells = ("".join(f'<td style="text-align:left">{cell}</td>' for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"


def _block(*parts: str) -> str:
    """The classes keep a notebook from taking what lies between two dollar signs for a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
