"""An evaluator's assessment and its audit, for people."""

import math
from typing import Any

from jumar._cli.terminal import bullets, figure, say, section
from jumar._proxy.assess.audit import NAMES
from jumar._proxy.assess.matching import FEWEST
from jumar._text import count, dollars

_SPLITS = {
    "dev_targets": "Development targets",
    "sealed_targets": "Sealed targets",
    "dev_models": "Development models",
    "sealed_models": "Sealed models",
    "sealed_both": "Sealed models and targets",
}


def assessment(found: dict[str, Any]) -> None:
    section(
        ["Target", "Domain", "Split", "Models", "Score", "PA"],
        [
            [name, t["domain"], "sealed" if t["sealed"] else "dev", t["models"], *_both(t)]
            for name, t in found["targets"].items()
        ],
    )
    section(
        ["Domain", "RMSE", "RMSE floor"],
        [[d, f"{found['rmse'][d]:.3f}", f"{f:.3f}"] for d, f in found["rmse_floor"].items()],
    )
    section(
        ["Split", "Targets", "Score", "PA", "PA ceiling"],
        [
            [_SPLITS[name], _counted(part), *_both(part), _ceiling(part)]
            for name, part in found["splits"].items()
        ],
    )
    say(
        (f"Score {_points(found['score'])}, PA {_points(found['pa'])}", "bold"),
        f" over {count(len(found['targets']), 'target')}. The PA ceiling is {_ceiling(found)}; "
        "a constant evaluator gets 0 and 50.",
    )
    bullets(found["warnings"])
    if any(part["left_out"] for part in found["splits"].values()):
        bullets([f"In a split, a target counts only with {FEWEST} models, not all tied."])


def audit(found: dict[str, Any]) -> None:
    section(
        ["Domain", "Questions", "Effective count", "Heaviest question"],
        [
            [name, d["questions"], f"{d['effective_count']:.1f}", f"{d['top_weight_share']:.1%}"]
            for name, d in found["domains"].items()
        ],
    )
    section(
        ["Model", "Coverage", "Truncated", "Cost", "Equal weights move it by", "Missing"],
        [_model(name, model) for name, model in found["models"].items()],
    )
    for key, name in NAMES.items():
        section(
            ["Group", "Domain", "Questions", f"{name} without", "At random", "p"],
            [
                [d["group"], d["domain"], d["questions"], *_deleted(d[key])]
                for d in found["deletions"] or ()
            ],
        )
    section(
        ["Questions kept", "Score", "PA"],
        [
            [s["questions"], _spread(s["score"]), _spread(s["pa"])]
            for s in found["size_curve"] or ()
        ],
    )
    cost = {part: dollars(amount) for part, amount in found["cost"].items()}
    say(
        f"Cost: construction {cost['construction']}; execution {cost['execution']}, of which "
        f"answering {cost['answering']} and judging {cost['judging']}."
    )
    for key, name in NAMES.items() if found["bootstrap"] else ():
        say(
            (f"{name} {_points(found[key])}", "bold"),
            f" (95% interval over models: {_range(found['bootstrap'][key])}); with equal "
            f"weights, {_points(found['equal_weights'][key])}.",
        )
    bullets(found["warnings"])
    if found["findings"]:
        say((f"{count(len(found['findings']), 'finding')}:", "bold yellow"))
    else:
        say(("The checks that could be made found nothing wrong.", "bold green"))
    for finding in found["findings"]:
        say(("  ! ", "bold red"), finding)


def _model(name: str, model: dict[str, Any]) -> list[Any]:
    equally = model["equal_weight_scores"]
    moves = [equally[d] - score for d, score in model["scores"].items() if score is not None]
    return [
        name,
        f"{math.floor(model['coverage'] * 1000) / 10:g}%",
        model["truncated"],
        dollars(model["cost"]),
        f"up to {max(map(abs, moves)):.3f}" if moves else "-",
        "; ".join(f"{reason} ({amount:,})" for reason, amount in model["missing"].items()),
    ]


def _deleted(compared: dict[str, Any] | None) -> list[str]:
    if not compared:
        return ["-"] * 3
    at_random = _range(compared["random"]["range"])
    return [_points(compared["without"]), at_random, f"{compared['p']:.3f}"]


def _counted(part: dict[str, Any]) -> str:
    return f"{len(part['targets'])} of {len(part['targets']) + len(part['left_out'])}"


def _both(part: dict[str, Any]) -> list[str]:
    return [_points(part["score"]), _points(part["pa"])]


def _ceiling(part: dict[str, Any]) -> str:
    low, high = part["pa_ceiling_bounds"] or (None, None)
    return _points(high) if low == high else f"between {low:.2f} and {high:.2f}"


def _spread(spread: dict[str, Any] | None) -> str:
    return f"{_points(spread['mean'])} ({_range(spread['range'])})" if spread else "-"


def _range(ends: list[float]) -> str:
    return " to ".join(map(_points, ends))


def _points(value: float | None) -> str:
    return figure(value, 2)
