"""A benchmark's progress and leaderboard, for people."""

from collections.abc import Iterable, Sequence
from typing import Any

from jumar._bench.leaderboard import Json, system_of
from jumar._bench.row import Row
from jumar._cli.terminal import figure, say, section
from jumar._text import count, dollars


def tasks(found: list[Json]) -> None:
    _table(["Task", "Suite", "Family"], (task.values() for task in found))


def opening(runs: int, cost: float | None) -> str:
    return f"The grid has {count(runs, 'run')}" + (
        f", for at most {dollars(runs * cost)}." if cost else "."
    )


def progress(row: Row, done: int, total: int) -> str:
    outcome = f"{row.score:.3f}" if row.status == "ok" else f"{row.status}. {row.run}"
    return f"[{done}/{total}] {row.task}, {system_of(row)}, seed {row.seed}: {outcome}"


def board(found: Json) -> None:
    entries = found["leaderboard"]
    names = list({task: None for entry in entries for task in entry["tasks"]})
    _table(
        ["System", "Score (95% interval)", *names, "Runs", "Missing", "Cost a run"],
        (
            [
                *(e["system"], _spread(e["score"], e["interval"]), *map(e["tasks"].get, names)),
                *(e["runs"], e["missing"], dollars(e["cost"])),
            ]
            for e in entries
        ),
    )
    k = str(min(len(entry["pass@k"]) or 1 for entry in entries))
    mechanism = ["Mechanism share", "Its score", "Others'"]
    _table(
        ["System", f"pass@{k}", f"pass^{k}", "Best", "Last", *mechanism],
        (
            [
                *(e["system"], e["pass@k"].get(k), e["pass^k"].get(k), e["best"], e["last"]),
                *(e["mechanism_share"], e["mechanism_score"], e["other_score"]),
            ]
            for e in entries
        ),
    )
    _table(
        ["System", "Against", "Paired difference"],
        ([d["a"], d["b"], _spread(d["difference"], d["interval"])] for d in found["differences"]),
    )
    effects = (found["effects"] or {}).items()
    _table(
        ["Effect of", "", "On the score"],
        (
            [kind, name, _spread(*e.values())]
            for kind, named in effects
            for name, e in named.items()
        ),
    )
    say("The original scores 0.1, and the optimum 1. ", " ".join(found["notes"]))


def _spread(value: float | None, interval: list[float] | None) -> str:
    return _cell(value) + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")


def _cell(value: object) -> str:
    return figure(value) if value is None or isinstance(value, float) else str(value)


def _table(heads: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    section(heads, [map(_cell, row) for row in rows])
