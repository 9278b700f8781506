"""Measure the errors of the paired bootstrap over models, where the true gap in Score is known.

Usage: python benchmarks/proxy/bootstrap.py [--repeats N]

Panels are drawn from a population of models; the truth is the gap on 200,000 of them. "Above" and
"below" are how often the whole interval lies on that side of the truth: for two equally good
evaluators, each is a one-sided false-positive rate. "Wins" is how often it lies above zero.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from jumar._proxy.assess.agreement import paired_bootstrap
from jumar._proxy.assess.matching import concordance
from jumar._proxy.assess.references import References, Target

DOMAINS = ("a", "b", "c")
DOMAIN_OF = [0, 0, 0, 1, 1, 1, 2, 2]
DIFFICULTY = np.array([-1, 0, 1.5, -1, -0.5, 0.5, -0.5, 1])
TARGETS = tuple(Target(str(at), DOMAINS[d], True, "") for at, d in enumerate(DOMAIN_OF))
PANELS = ((6, 0), (9, 0), (9, 0.25), (13, 0.25))
"""Models, and the share of references that are blank."""


@dataclass(frozen=True)
class Evaluator:
    noise: float
    ease: float = 0


def draw(rng, models, evaluators):
    skill = 0.9 * rng.normal(size=(models, 1)) + 0.4 * rng.normal(size=(models, len(DOMAINS)))
    values = expit(skill[:, DOMAIN_OF] - DIFFICULTY + 0.4 * rng.normal(size=(models, len(TARGETS))))
    scores = [expit(skill + e.ease + e.noise * rng.normal(size=skill.shape)) for e in evaluators]
    return values, scores


def true_gap(ours, theirs):
    values, scores = draw(np.random.default_rng(0), 200_000, (ours, theirs))
    a, b = (concordance(s[:, DOMAIN_OF].T, values.T, np.ones(len(values))).mean() for s in scores)
    return a - b


def interval(rng, models, blank, pair):
    """On a new panel in which some target has enough models."""
    while True:
        values, scores = draw(rng, models, pair)
        values[rng.random(values.shape) < blank] = np.nan
        names = tuple(map(str, range(models)))
        references = References(TARGETS, names, frozenset(), values)
        ours, theirs = (
            {m: dict(zip(DOMAINS, row, strict=True)) for m, row in zip(names, s, strict=True)}
            for s in scores
        )
        if found := paired_bootstrap(ours, theirs, references, int(rng.integers(2**32))):
            return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    noisy, precise = Evaluator(1.2), Evaluator(0.2)
    ease = brentq(lambda ease: true_gap(noisy, replace(precise, ease=ease)), 0, 4, xtol=1e-4)
    pairs = {
        "equal, alike": (Evaluator(0.6), Evaluator(0.6)),
        "equal, noisy against too easy": (noisy, replace(precise, ease=ease)),
        "better than a far too easy one": (Evaluator(0.4), Evaluator(0.6, 2.5)),
    }
    for name, pair in pairs.items():
        truth = true_gap(*pair)
        print(f"{name}: true gap {truth:.1f}")
        print("models  blank  above  below covered   wins")
        for models, blank in PANELS:
            rng = np.random.default_rng([models, int(100 * blank)])
            low, high = np.array([interval(rng, models, blank, pair) for _ in range(repeats)]).T
            rates = (low > truth, high < truth, (low <= truth) & (truth <= high), low > 0)
            print(f"{models:6} {blank:6.0%}", *(f"{r.mean():6.1%}" for r in rates), flush=True)


if __name__ == "__main__":
    main()
