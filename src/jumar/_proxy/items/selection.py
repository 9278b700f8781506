"""Chooses items: a stratified random pool, then the part of it that tells most about the total."""

from dataclasses import dataclass, replace

import numpy as np

from jumar._arrays import Array
from jumar._proxy.items.curves import Fit, Indices

_POOL = 2
"""Allowances' worth of items to choose from. Given them all, the greedy step takes those that
flatter the fit, and its predictions for stronger models are biased."""


@dataclass(frozen=True)
class Allowance:
    items: int
    budget: float
    """Infinite if only the count is limited."""
    costs: Array

    def times(self, factor: float) -> "Allowance":
        return replace(self, items=round(self.items * factor), budget=self.budget * factor)

    @property
    def limit(self) -> float:
        """The budget, with room for the rounding of a sum."""
        return self.budget * (1 + 1e-12)

    @property
    def affordable(self) -> Indices:
        return np.flatnonzero(self.costs <= self.limit)

    @property
    def shares(self) -> Array:
        """How much of the allowance each item uses up."""
        return np.maximum(self.costs / self.budget, 1 / self.items)


def choose(fit: Fit, allowance: Allowance, rng: np.random.Generator) -> Indices:
    """In the benchmark's order."""
    pool = _pool(fit, allowance, rng)
    responses = fit.audience.take(pool)
    factors, noise = responses.factors, responses.noise
    costs, shares = allowance.costs[pool], allowance.shares[pool]
    importance = 1 / responses.total_noise
    unseen = responses.total_factors.copy()
    doubt = np.tile(np.eye(factors.shape[2]), (len(factors), 1, 1))
    variance = (factors**2).sum(axis=2) + noise
    free, left = np.ones(len(pool), bool), allowance.limit
    chosen: list[int] = []
    while len(chosen) < allowance.items and (free := free & (costs <= left)).any():
        with_total = (factors @ (doubt @ unseen[:, :, None]))[:, :, 0] + noise
        gain = importance @ (with_total**2 / variance) / shares
        best = int(np.where(free, gain, -1).argmax())
        learnt = doubt @ factors[:, best, :, None] / np.sqrt(variance[:, best, None, None])
        variance = np.maximum(variance - (factors @ learnt)[:, :, 0] ** 2, noise)
        doubt -= learnt * learnt.transpose(0, 2, 1)
        unseen -= factors[:, best]
        free[best], left = False, left - costs[best]
        chosen.append(best)
    return np.sort(pool[chosen])


def at_random(allowance: Allowance, rng: np.random.Generator) -> Indices:
    """The baseline. It stops at the first item over budget: going on would favour cheap ones."""
    drawn = rng.permutation(allowance.affordable)[: allowance.items]
    return drawn[: np.count_nonzero(allowance.costs[drawn].cumsum() <= allowance.limit)]


def _pool(fit: Fit, allowance: Allowance, rng: np.random.Generator) -> Indices:
    """A systematic sample along difficulty, with Neyman's chances: s.d. over the root of cost."""
    order = allowance.affordable
    order = order[np.argsort(fit.easiness[order], kind="stable")]
    shares = allowance.shares[order]
    if shares.sum() <= _POOL:
        return order
    chances = np.sqrt(fit.audience.noise.mean(axis=0)[order] / shares)
    for _ in range(20):
        chances = np.minimum(chances * _POOL / (chances @ shares), 1)
    return order[np.flatnonzero(np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0))]
