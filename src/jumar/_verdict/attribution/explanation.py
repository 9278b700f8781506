"""What `explain` reports."""

from dataclasses import dataclass, field

from jumar._kernel.ledger.records import Explained, Part, Verdict
from jumar._kernel.ledger.state import State
from jumar._verdict import as_html
from jumar._verdict.as_json import Json


@dataclass(frozen=True)
class TrimmedVerdict:
    candidate: int
    verdict: Verdict | None
    message: str | None
    gain: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Explanation(Json):
    """Which parts of a change gave its gain. Effects are in the public metric; positive helps."""

    candidate: int
    message: str
    parts: tuple[Part, ...]
    trials: int
    shares: dict[str, float] = field(default_factory=dict)
    """Of the kept parts' gain, by label."""
    trimmed: TrimmedVerdict | None = None
    """None if no part was dropped."""

    def _repr_html_(self) -> str:
        return as_html.explanation(self)


def explained(state: State) -> Explained | None:
    """Of the candidate that the run stands for, or of the one that was trimmed to it."""
    ours = (one for one in state.explained[::-1] if state.shown in (one.candidate, one.trimmed))
    return next(ours, None)


def explanation_of(state: State) -> Explanation | None:
    if not (found := explained(state)):
        return None
    gains: dict[str, float] = {}
    shown = any(part.interval and part.interval[0] > 0 for part in found.parts)
    for part in (part for part in found.parts if shown and part.kept and (part.effect or 0) > 0):
        gains[part.label] = gains.get(part.label, 0.0) + (part.effect or 0.0)
    trimmed = None
    if found.trimmed:
        own = next((v for v in state.verdicts[::-1] if v.candidate == found.trimmed), found.verdict)
        said = (own.ruling, own.message, own.gain, own.interval) if own else (None,) * 4
        trimmed = TrimmedVerdict(found.trimmed, *said)
    return Explanation(
        candidate=found.candidate,
        message=found.message,
        parts=found.parts,
        trials=found.trials,
        shares={label: gain / sum(gains.values()) for label, gain in gains.items()},
        trimmed=trimmed,
    )
