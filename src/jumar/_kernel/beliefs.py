"""What to believe about each candidate, given noisy scores.

The best single score is mostly luck, and becomes a bar that honest gains cannot clear. So each
candidate has a normal belief about its true gain: its parent's belief, widened by how much edits
usually change things, and then updated with its own scores.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

_MAD_TO_SD = 1.4826
_OUTLIER = 3.0
_NORMAL = statistics.NormalDist()
_WORTH_OF_AN_EDIT = 0.06
MOST_REPEATS = 8


@dataclass(frozen=True)
class Belief:
    """About a candidate's true score, signed so that higher is better."""

    mean: float
    sd: float
    spread: float = 0.0
    """Of the effects of edits in this run."""


def pooled_noise(repeats: Iterable[Sequence[float]]) -> float:
    """The standard deviation of one score, from all candidates that were measured again."""
    squares, freedom = 0.0, 0
    for scores in repeats:
        if len(scores) > 1:
            offsets = [score - scores[0] for score in scores]  # exactly 0 if the scores repeat
            centre = statistics.fmean(offsets)
            squares += sum((offset - centre) * (offset - centre) for offset in offsets)
            freedom += len(scores) - 1
    return math.sqrt(squares / freedom) if freedom else 0.0


def believe(
    scores: Mapping[int, Sequence[float]], parents: Mapping[int, int], noise: float
) -> dict[int, Belief]:
    """Beliefs by candidate. Higher scores are better, and a parent comes before its children."""
    means = {key: statistics.fmean(values) for key, values in scores.items()}
    if noise == 0:
        return {key: Belief(mean, 0.0) for key, mean in means.items()}
    drift, spread = _effects([scores[child][0] - means[parents[child]] for child in parents], noise)
    beliefs: dict[int, Belief] = {}
    for key, mean in means.items():
        error = noise / math.sqrt(len(scores[key]))
        if key not in parents:
            beliefs[key] = Belief(mean, error)
            continue
        parent = beliefs[parents[key]]
        prior, width = parent.mean + drift, math.hypot(parent.sd, spread)
        if abs(mean - prior) > _OUTLIER * math.hypot(width, error):
            width = abs(mean - prior)  # effects have heavy tails: believe a clear jump
        weight = (width / math.hypot(width, error)) ** 2
        beliefs[key] = Belief(prior + weight * (mean - prior), error * math.sqrt(weight), spread)
    return beliefs


def worth_measuring(challenger: int, beliefs: Mapping[int, Belief], noise: float) -> int | None:
    """Which of the challenger and its best rival to measure again; None if neither is worth it.

    A repeat is worth what it is expected to add by changing the leader: its knowledge gradient.
    It must beat what a new candidate would add, which goes with the spread of edits' effects.
    """
    rivals = [key for key in beliefs if key != challenger]
    if noise == 0 or challenger not in beliefs or not rivals:
        return None
    rival = max(rivals, key=lambda key: beliefs[key].mean)
    unsure = max((challenger, rival), key=lambda key: beliefs[key].sd)
    sd = beliefs[unsure].sd
    swing = sd * (sd / math.hypot(sd, noise))  # how far one more score may move the belief
    gap = abs(beliefs[challenger].mean - beliefs[rival].mean) / swing
    worth = swing * (_NORMAL.pdf(gap) - gap * _NORMAL.cdf(-gap))
    spread = max(belief.spread for belief in (beliefs[challenger], beliefs[rival]))
    return (
        unsure
        if worth > _WORTH_OF_AN_EDIT * spread * (spread / math.hypot(spread, noise))
        else None
    )


def _effects(changes: Sequence[float], noise: float) -> tuple[float, float]:
    """The typical true effect of an edit, and its spread. Disasters do not sway either."""
    if len(changes) < 5:
        return 0.0, 2 * noise
    centre = statistics.median(changes)
    seen = _MAD_TO_SD * statistics.median(abs(change - centre) for change in changes)
    spread = math.sqrt(max(seen * seen - noise * noise, noise * noise / 4))
    return max(min(centre, 0.0), -spread), spread
