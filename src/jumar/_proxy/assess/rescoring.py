"""What an evaluator's answers would have scored under other weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jumar._arrays import Array
from jumar._proxy.assess.matching import FEWEST, concordance, match, over_targets, pairwise, ratio
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators.results import EvaluatorResults

DELETIONS = 1000
SUBSETS = 200
SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)
FIGURES = ("score", "pa")

_SAME = 1e-9


class Domain:
    """One domain's answers, as models by questions. A question that weighs nothing is left out."""

    def __init__(self, results: EvaluatorResults, name: str, models: Sequence[str]) -> None:
        items = [item for item in results.questions if item.domain == name and item.weight]
        scores = {(answer.model, answer.question): answer.score for answer in results.answers}
        cells = [[scores.get((model, item.id)) for item in items] for model in models]
        self.weights: Array = np.array([item.weight for item in items])
        self.groups = {
            group: np.array([item.group == group for item in items])
            for group in dict.fromkeys(item.group for item in items)
        }
        self._scores = np.array(cells, float)

    def scores(self, weights: Array) -> Array:
        """Of each model, for each row of weights. NaN if it completed nothing that has weight."""
        return ratio(weights @ np.nan_to_num(self._scores).T, weights @ ~np.isnan(self._scores).T)


class Rescorer:
    def __init__(self, results: EvaluatorResults, references: References) -> None:
        self.matches, _ = match(results.scores(), references)
        names = dict.fromkeys(found.target.domain for found in self.matches)
        self.domains = {name: Domain(results, name, references.models) for name in names}

    def figures(self, weights: Mapping[str, Array]) -> Array:
        """Score and PA, for each row of weights. A domain that is not named keeps its own."""
        scores = {
            name: domain.scores(weights.get(name, domain.weights[None]))
            for name, domain in self.domains.items()
        }
        each = []
        for found in self.matches:
            ours = scores[found.target.domain][:, found.rows]
            counts = (~np.isnan(ours)).astype(float)
            counts[counts.sum(1) < FEWEST] = 0
            given = np.nan_to_num(ours), found.reference, counts
            each.append(np.array([concordance(*given), pairwise(*given)]))
        return over_targets(np.broadcast_arrays(*each))

    def equal_weights(self) -> dict[str, Any]:
        ones = {name: np.ones((1, len(domain.weights))) for name, domain in self.domains.items()}
        return dict(zip(FIGURES, self.figures(ones)[:, 0].tolist(), strict=True))

    def deletions(self, rng: np.random.Generator) -> list[dict[str, Any]]:
        """A group that is all of its domain is skipped: no other deletion has its size."""
        found = []
        for name, domain in self.domains.items():
            groups = {group: mask for group, mask in domain.groups.items() if not mask.all()}
            if not groups:
                continue
            turns = rng.permuted(np.tile(np.arange(len(domain.weights)), (DELETIONS, 1)), axis=1)
            at_random = {
                size: self.figures({name: domain.weights * (turns >= size)})
                for size in {int(mask.sum()) for mask in groups.values()}
            }
            without = self.figures({name: domain.weights * ~np.array(list(groups.values()))})
            for (group, mask), values in zip(groups.items(), without.T, strict=True):
                size = int(mask.sum())
                compared = zip(FIGURES, map(_compared, values, at_random[size]), strict=True)
                found.append({"domain": name, "group": group, "questions": size, **dict(compared)})
        return found

    def size_curve(self, rng: np.random.Generator) -> list[dict[str, Any]]:
        turns = {name: stratified_turns(domain, rng) for name, domain in self.domains.items()}
        curve: dict[int, dict[str, Any]] = {}
        for share in SHARES:
            sizes = {name: max(1, round(share * turn.shape[1])) for name, turn in turns.items()}
            kept = {n: d.weights * (turns[n] < sizes[n]) for n, d in self.domains.items()}
            spreads = dict(zip(FIGURES, map(_spread, self.figures(kept)), strict=True))
            curve[sum(sizes.values())] = spreads
        return [{"questions": questions, **spreads} for questions, spreads in curve.items()]


def stratified_turns(domain: Domain, rng: np.random.Generator) -> NDArray[np.intp]:
    """When each question is taken, in random orders whose every prefix is a fair mix of groups."""
    places = np.zeros((SUBSETS, len(domain.weights)))
    for mask in domain.groups.values():
        size = int(mask.sum())
        ranks = rng.permuted(np.tile(np.arange(size), (SUBSETS, 1)), axis=1)
        places[:, mask] = (ranks + rng.random((SUBSETS, 1))) / size
    return places.argsort(1).argsort(1)


def _spread(values: Array) -> dict[str, Any] | None:
    if not len(known := values[~np.isnan(values)]):
        return None
    return {"mean": float(known.mean()), "range": np.percentile(known, [2.5, 97.5]).tolist()}


def _compared(value: float, at_random: Array) -> dict[str, Any] | None:
    if np.isnan(value) or not (spread := _spread(at_random)):
        return None
    gaps = at_random[~np.isnan(at_random)] - value
    as_far = int(min((gaps <= _SAME).sum(), (gaps >= -_SAME).sum()))
    p = min(1.0, 2 * (as_far + 1) / (len(gaps) + 1))
    return {"without": float(value), "random": spread, "p": p}
