"""Made-up runs and references, and the commands that read them."""

import json

import numpy as np
from typer.testing import CliRunner

from jumar._cli.proxy.assess import app
from jumar._proxy.assess.references import References, Target
from jumar._proxy.evaluators.results import Answer, EvaluatorResults, Item


def shown(*args):
    done = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.stdout.split())


def call(*args):
    done = CliRunner().invoke(app, [*map(str, args), "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert done.exit_code == (2 if "error" in found else 0)
    return found


def references_of(values):
    """Models m0, m1, ... by targets t0, t1, ..., all in the domain d."""
    values = np.array(values, float)
    targets = tuple(Target(f"t{at}", "d", False, "") for at in range(values.shape[1]))
    return References(targets, tuple(f"m{at}" for at in range(len(values))), frozenset(), values)


def scores_of(values):
    return {f"m{at}": {"d": value} for at, value in enumerate(values)}


def results_of(scores, groups=None, weights=None, domains=None, frozen=True):
    """From models by questions, where NaN was not completed."""
    size = len(scores[0])
    given = zip(domains or ["d"] * size, groups or ["d"] * size, weights or [1] * size, strict=True)
    return EvaluatorResults(
        evaluator="0" * 64,
        frozen=frozen,
        models=[f"m{at}" for at in range(len(scores))],
        questions=[
            Item(id=f"q{at}", domain=d, group=g, weight=w) for at, (d, g, w) in enumerate(given)
        ],
        answers=[
            Answer(model=f"m{m}", question=f"q{q}", score=None, missing="budget")
            if np.isnan(score)
            else Answer(model=f"m{m}", question=f"q{q}", score=score)
            for (m, q), score in np.ndenumerate(np.array(scores, float))
        ],
    )


def saved(folder, results, reference):
    """The arguments for a run against one target, t, in the domain d."""
    (folder / "results.json").write_text(results.model_dump_json())
    rows = "".join(f"m{at},{value}\n" for at, value in enumerate(reference))
    (folder / "reference.csv").write_text(f"model,t\n{rows}")
    (folder / "targets.csv").write_text("target,domain\nt,d\n")
    return folder, "--reference", folder / "reference.csv", "--targets", folder / "targets.csv"
