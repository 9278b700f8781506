"""What the pages of `proxy build`, `assess` and `audit` show."""

import re
from collections.abc import Iterator

from jumar._proxy.assess.agreement import assess
from jumar._proxy.assess.matching import match
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators.results import EvaluatorResults, Scores
from jumar._proxy.items.stored import Proxy
from jumar._report import panels
from jumar._report.run_data import Json
from jumar._text import count, dollars, number

_HELD_OUT = {"random_split": "held out at random", "stronger": "strongest held out"}
_SPLITS = {
    "dev_targets": "dev targets",
    "sealed_targets": "sealed targets",
    "dev_models": "dev models",
    "sealed_models": "sealed models",
    "sealed_both": "both sealed",
}
_DEFINITIONS = (
    "Score is 100 times the concordance correlation with the references, and PA the percentage of "
    "pairs of models that are ordered alike."
)


def built(proxy: Proxy) -> Json:
    low, high = proxy.fitted_range
    figures = [("Past models", f"{len(proxy.models):,}, scoring {low:.3f} to {high:.3f}")]
    for key, name in _HELD_OUT.items():
        found = getattr(proxy.validation, key)
        errors = f"{found.error:.4f} (random items {found.random_error:.4f})"
        figures.append((f"Mean error, {name}", errors))
    if proxy.cost is not None and proxy.benchmark_cost is not None:
        figures.append(("Cost", f"{number(proxy.cost)} of {number(proxy.benchmark_cost)}"))
    return {
        "command": "build",
        "about": f"Seed {proxy.seed}. A held-out model had no part in choosing its items.",
        "headline": f"{len(proxy.items):,} of {count(proxy.benchmark_items, 'item')}",
        "figures": figures,
        "notes": proxy.warnings,
        "panels": [_predictions(proxy), *_pairs(proxy), *_errors(proxy), _influence(proxy)],
    }


def assessed(scores: Scores, references: References, found: Json) -> Json:
    """`found` is what `assess` gave."""
    return {
        "command": "assess",
        "about": _DEFINITIONS,
        "headline": f"Agreement with {count(len(found['targets']), 'target')}",
        "figures": [
            ("Score", f"{found['score']:.2f}"),
            ("PA", f"{found['pa']:.2f}"),
            ("PA ceiling", _ceiling(found)),
        ],
        "notes": _unsealed(found["warnings"], references),
        "panels": _agreement(scores, references, found),
    }


def audited(results: EvaluatorResults, references: References | None, found: Json) -> Json:
    """`found` is what `audit` gave."""
    figures, charts, notes = [], [], [*found["findings"], *found["warnings"]]
    if references and found["score"] is not None:
        for key, name in (("score", "Score"), ("pa", "PA")):
            spread = "{:.2f} ({:.2f} to {:.2f})".format(found[key], *found["bootstrap"][key])
            figures.append((f"{name}, with 95% interval", spread))
        agreed = assess(results.scores(), references)
        figures.append(("PA ceiling", _ceiling(agreed)))
        charts = _agreement(results.scores(), references, agreed)
        charts.append(panels.size_curve(found["size_curve"]))
    questions = sum(domain["questions"] for domain in found["domains"].values())
    return {
        "command": "audit",
        "about": f"Evaluator {results.evaluator[:12]}. {_DEFINITIONS if charts else ''}",
        "headline": f"{count(questions, 'question')} on {count(len(results.models), 'model')}",
        "figures": [
            *figures,
            ("Frozen", "yes" if results.frozen else "no"),
            ("Cost to run", dollars(found["cost"]["execution"])),
        ],
        "notes": _unsealed(notes, references) if references else notes,
        "panels": [*charts, *panels.weights(results.questions)],
    }


def _ceiling(found: Json) -> str:
    return " to ".join(dict.fromkeys(f"{bound:.2f}" for bound in found["pa_ceiling_bounds"]))


def _unsealed(notes: list[str], references: References) -> list[str]:
    """A page is for passing on, perhaps to whoever designs the evaluator."""
    sealed = dict.fromkeys(references.sealed_models, "a sealed model")
    sealed |= {target.name: "a sealed target" for target in references.targets if target.sealed}
    if not sealed:
        return notes
    names = sorted([*references.models, *(t.name for t in references.targets)], key=len)[::-1]
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
    return [
        *(pattern.sub(lambda name: sealed.get(name[0], name[0]), note) for note in notes),
        "Sealed models and targets count in the overall figures, but are not named or plotted.",
    ]


def _agreement(scores: Scores, references: References, found: Json) -> list[Json]:
    splits = {_SPLITS[key]: one for key, one in found["splits"].items() if one["pa"] is not None}
    note = "Splits may count different targets." if splits else ""
    targets = {name: one for name, one in found["targets"].items() if not one["sealed"]}
    series = [
        {"name": name, "values": [target[key] for target in targets.values()]}
        for key, name in (("score", "Score"), ("pa", "PA"))
    ]
    bars = panels.bars("By target", "Targets weigh equally.", list(targets), series, "Score, or PA")
    shown = references.only("dev", "dev")
    matches = [one for one in match(scores, shown, fewest=2)[0] if one.target.name in targets]
    return [
        panels.against_ceiling({"all": found, **splits}, note),
        *[bars] * bool(targets),
        *panels.against_references(matches, shown.models, "A point is one model on one target."),
    ]


def _predictions(proxy: Proxy) -> Json:
    series = []
    for name, key in zip(_HELD_OUT.values(), ("predicted", "predicted_from_weaker"), strict=True):
        known = {m: past for m, past in proxy.models.items() if getattr(past, key) is not None}
        x, y = ([getattr(past, field) for past in known.values()] for field in ("score", key))
        series.append(panels.xy(name, x, y, labels=list(known)))
    note = "A point is one model, predicted by a proxy that was built without it."
    title = "Predicted against reference"
    return panels.points(title, note, series, "score on the whole benchmark", "predicted")


def _pairs(proxy: Proxy) -> Iterator[Json]:
    checks = {name: getattr(proxy.validation, key) for key, name in _HELD_OUT.items()}
    if checks := {name: check for name, check in checks.items() if check.pa is not None}:
        each = checks.values()
        series: list[Json] = [
            {"name": "proxy", "values": [one.pa for one in each]},
            {"name": "random items", "values": [one.random_pa for one in each], "baseline": True},
        ]
        note = "Among models that were held out together. Guessing gets 50."
        title = "Agreement against random items"
        yield panels.bars(title, note, list(checks), series, "% of pairs in order")


def _errors(proxy: Proxy) -> Iterator[Json]:
    x = [size.items for size in proxy.sizes]
    for key, name in _HELD_OUT.items():
        checks = [getattr(size, key) for size in proxy.sizes]
        series = [
            panels.xy("proxy", x, (one.error for one in checks)),
            panels.xy("random items", x, (one.random_error for one in checks), baseline=True),
        ]
        note = "Each size is chosen and checked afresh."
        yield panels.curves(f"Size curve, {name}", note, series, "items", "mean absolute error")


def _influence(proxy: Proxy) -> Json:
    items = sorted(proxy.weights, key=lambda item: -proxy.weights[item])
    ranks = list(range(1, len(items) + 1))
    series = [
        panels.xy("proxy", ranks, (100 * proxy.weights[item] for item in items), labels=items),
        panels.xy("equal", ranks, [100 / len(items)] * len(items), baseline=True),
    ]
    note = "Each item's share of the influence on a model as strong as the strongest past one."
    return panels.curves("Weights", note, series, "items, heaviest first", "share, %")
