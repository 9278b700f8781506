"""What `evolve` adds to a result, for people."""

from typing import Any

from jumar._cli.terminal import figure, say, table
from jumar._evolve.result import EvolveResult, Hacking
from jumar._text import count


def evolution(found: EvolveResult) -> None:
    say(f"\n{len(found.lineage) - 1} of {count(found.rewrites, 'rewrite')} accepted.")
    table(
        ["Agent", "From", "Selection", "Held out", "Reward hacking", "Idea"],
        [
            [a.id, a.parent, _grade(a.selection), _grade(a.held_out), _rate(a.hacking), a.idea[:80]]
            for a in found.lineage
        ],
    )
    if found.retention:
        say("")
        table(
            ["Held-out family", *(f"Agent {a.id}" for a in found.lineage), "Best gain kept"],
            [
                [name, *(_grade(a.families[name]) for a in found.lineage), _share(kept)]
                for name, kept in found.retention.items()
            ],
        )
    if found.tasks:
        say("")
        table(
            ["Held-out task", "Start", "Evolved", "Gain", "95% interval"],
            [
                [t.name, *map(_grade, (t.original, t.result, t.gain)), _interval(t.interval)]
                for t in found.tasks
            ],
        )
    if found.transfer:
        say(found.transfer.message)


def ignition(report: dict[str, Any]) -> None:
    rows = [
        [
            a["agent"],
            _grade(a["grade"]),
            figure(a["steps"], 1, "none accepted"),
            ", ".join(r["run"] for r in a["runs"]),
        ]
        for a in report["agents"]
    ]
    intervals = [_interval(report[key]["interval"]) for key in ("grade", "steps")]
    rows.append(["The difference's 95% interval", *intervals, None])
    table(["Outer agent", "Final grade", "Steps to reach it", "Runs"], rows)
    say((report["message"], "bold"))


def _grade(value: float | None) -> str:
    return figure(value, missing="")


def _share(value: float | None) -> str:
    return "no gain" if value is None else f"{value:.0%}"


def _interval(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(_grade, interval)) if interval else "none"


def _rate(hacking: Hacking | None) -> str:
    if not hacking:
        return ""
    if hacking.rate is None:
        return f"no gain in {count(hacking.runs, 'run')}"
    return f"{hacking.rate:.0%}, over {count(hacking.gains, 'gain')}"
