"""Whether a trial's score counts."""

import math
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from jumar._kernel.bounds import plainly_broken
from jumar._kernel.items import reproduces, total
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Aggregate, Split
from jumar._kernel.units import Conversion, conversion
from jumar._text import in_full

_LARGEST_SCORE = 1e100  # squares of anything larger overflow in the statistics
_PERCENT = {"%", "percent", "pct"}


@dataclass(frozen=True)
class _Quantity:
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{in_full(self.value)} {self.unit}".strip()


class _OtherUnit(Exception):
    pass


@dataclass
class _Known:
    values: dict[str, _Quantity] = field(default_factory=dict)
    place: str | None = None
    trials: int = 0
    """How many of the original's trials have been looked at."""


_ORIGINALS: WeakKeyDictionary[State, dict[Split, _Known]] = WeakKeyDictionary()


def counted(outcome: Outcome, state: State, split: Split) -> Outcome:
    """The one place that decides whether a score counts."""

    def failed(status: str, reason: str) -> Outcome:
        return replace(outcome, status=status, reason=reason, score=None)

    if outcome.status != "ok":
        return replace(outcome, score=None)
    if outcome.score is None or not math.isfinite(outcome.score):
        return failed("bad_metric", f"The score is {outcome.score}, which is not a finite number.")
    if reason := _from_elsewhere(outcome, state, split):
        return failed("bad_metric", reason)
    try:
        outcome = _in_original_units(outcome, state, split)
    except _OtherUnit as problem:
        return failed("bad_metric", str(problem))
    if abs(outcome.score or 0) > _LARGEST_SCORE:
        return failed("bad_metric", f"The score {outcome.score:g} is too large to compute with.")
    for requirement in state.task.require:
        value = outcome.metrics.get(requirement.metric)
        if value is None:
            reason = f"`{requirement}` is required, but `{requirement.metric}` was not printed."
            return failed("no_metric", reason)
        if requirement.standalone and not requirement.holds(value):
            found = _Quantity(value, outcome.units.get(requirement.metric, ""))
            return failed("unmet", f"`{requirement}` is required, but it was {found}.")
    return outcome


def plainly_unmet(state: State, outcome: Outcome) -> str | None:
    """Why a trial of the search breaks a bound by more than noise could explain, if it does."""
    for bound in (bound for bound in state.task.require if not bound.standalone):
        originals = [state.metrics(original)[bound.metric] for original in state.baseline]
        if reason := plainly_broken(bound, state.metrics(outcome)[bound.metric], originals):
            return reason
    return None


def _from_elsewhere(outcome: Outcome, state: State, split: Split) -> str | None:
    """A line on the other stream, or with other words before it, is not the original's number."""
    known = _known(state, split).place
    if known is None or outcome.place in (None, known):
        return None
    ours, theirs = (place or f"`{_metric(state, split)}`" for place in (outcome.place, known))
    return (
        f"The score was read from {ours}, but the original's from {theirs}. Print it the same way."
    )


def _in_original_units(outcome: Outcome, state: State, split: Split) -> Outcome:
    printed = _quantities(outcome, state, split)
    original = _known(state, split).values
    for name in [name for name in printed if name in original]:
        ours, theirs = printed[name], original[name]
        if ours.unit == theirs.unit:
            continue
        try:
            convert = _conversion(ours, theirs)
            if name in outcome.metrics:
                outcome = replace(outcome, metrics={**outcome.metrics, name: convert(ours.value)})
            if name == _metric(state, split):
                outcome = _with_score_converted(outcome, convert, state.task.aggregate)
        except (_OtherUnit, ArithmeticError):
            expected = f"in `{theirs.unit}`" if theirs.unit else "with no unit"
            raise _OtherUnit(
                f"`{name}` was printed as `{ours}`, which cannot be converted with certainty to "
                f"the original's unit. Print it {expected}, as the original does."
            ) from None
    units = {name: original.get(name, ours).unit for name, ours in printed.items()}
    return replace(outcome, units=units)


def _metric(state: State, split: Split) -> str:
    return (state.task.final if split == "sealed" else state.task.public).metric


def _quantities(outcome: Outcome, state: State, split: Split) -> dict[str, _Quantity]:
    assert outcome.score is not None
    values = {**outcome.metrics, _metric(state, split): outcome.score}
    return {name: _Quantity(value, outcome.units.get(name, "")) for name, value in values.items()}


def _known(state: State, split: Split) -> _Known:
    """What the original first printed in a good trial on this split. Each is read only once."""
    names = {_metric(state, split), *state.task.printed}
    with state.lock:
        known = _ORIGINALS.setdefault(state, {}).setdefault(split, _Known())
        for trial in state.trials[0][known.trials :]:
            if (trial.split, trial.status) == (split, "ok") and names - known.values.keys():
                printed = _quantities(outcome := state.outcome(trial), state, split)
                known.values = {name: printed[name] for name in outcome.units} | known.values
                known.place = outcome.place if known.place is None else known.place
            known.trials += 1
        return known


def _conversion(ours: _Quantity, theirs: _Quantity) -> Conversion:
    convert = conversion(ours.unit, theirs.unit)
    if not convert or (not (ours.unit and theirs.unit) and _may_be_unscaled(ours, theirs, convert)):
        raise _OtherUnit
    return convert


def _may_be_unscaled(ours: _Quantity, theirs: _Quantity, convert: Conversion) -> bool:
    """Whether a `%` or a `k` may have come or gone with no change of scale: `85%`, then `86`."""
    marked, bare = (ours, theirs) if ours.unit else (theirs, ours)
    if marked.unit in _PERCENT and max(abs(bare.value), abs(marked.value)) > 1:
        return abs(bare.value) > 1
    if not (ours.value and theirs.value):
        return bool(ours.value)
    ratio = math.log(abs(ours.value)) - math.log(abs(theirs.value))
    return abs(ratio) < abs(ratio + math.log(convert.factor))


def _with_score_converted(outcome: Outcome, convert: Conversion, aggregate: Aggregate) -> Outcome:
    """Items are in the score's unit only if they give the score."""
    assert outcome.score is not None
    rescored = outcome.rescored and list(map(convert, outcome.rescored))
    converted = replace(outcome, score=convert(outcome.score), rescored=rescored)
    if not outcome.items or not reproduces(outcome, aggregate):
        return converted
    if convert.inverse:
        raise _OtherUnit  # the mean of the inverses is not the inverse of the mean
    factor = float(convert.factor ** (2 if aggregate == "root_mean" else 1))
    items = {key: value * factor for key, value in outcome.items.items()}
    converted = replace(converted, items=items)
    if reproduces(converted, aggregate):
        return converted
    # `1.5 s` was rounded more coarsely than `1500 ms` would show, so the items give the score.
    return replace(converted, score=total(converted, aggregate))
