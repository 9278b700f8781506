import csv

import pytest
from support.private.bench import Row, leaderboard, write_csv


def row(task, score, agent="a", model="m", seed=0, **rest):
    status = "missing" if score is None else "ok"
    return Row(
        task=task,
        agent=agent,
        model=model,
        effort=None,
        seed=seed,
        status=status,
        score=score,
        **rest,
    )


def test_tasks_weigh_equally_and_a_missing_run_is_not_zero():
    board = leaderboard(
        [row("x", 0.2), row("x", 0.4, seed=1), row("y", 0.9), row("y", None, seed=1)]
    )
    (entry,) = board["leaderboard"]
    assert (entry["score"], entry["runs"], entry["missing"]) == (pytest.approx(0.6), 3, 1)
    assert entry["interval"] == pytest.approx([0.3, 0.9])


def test_more_seeds_on_one_task_give_no_interval():
    (entry,) = leaderboard([row("x", seed / 10, seed=seed) for seed in range(9)])["leaderboard"]
    assert entry["interval"] is None


def test_differences_are_paired_on_what_both_have():
    ours = [row("x", 0.3), row("y", 0.7), row("easy", 1.0)]
    board = leaderboard([*ours, row("x", 0.2, "b"), row("y", 0.6, "b"), row("easy", None, "b")])
    (difference,) = board["differences"]
    assert (difference["a"], difference["tasks"]) == ("a m", 2)
    assert [difference["difference"], *difference["interval"]] == pytest.approx([0.1] * 3)
    assert "missing whole tasks" in board["notes"][-1]


def test_pass_at_k_and_pass_all_k():
    rows = [row("x", 0.1, seed=seed, success=seed < 2) for seed in range(4)]
    (entry,) = leaderboard(rows)["leaderboard"]
    assert entry["pass@k"] == pytest.approx({"1": 0.5, "2": 5 / 6, "3": 1, "4": 1})
    assert entry["pass^k"] == pytest.approx({"1": 0.5, "2": 1 / 6, "3": 0, "4": 0})


def test_mechanisms_costs_and_best_against_last():
    rows = [
        row("x", 0.5, mechanism=True, cost=1.0, best=0.6, last=0.6),
        row("y", 0.2, mechanism=False, cost=3.0, best=0.4, last=0.0),
        row("z", 0.1, cost=2.0),
    ]
    (entry,) = leaderboard(rows)["leaderboard"]
    keys = (
        "mechanism_share",
        "mechanism_score",
        "other_score",
        "cost",
        "best",
        "last",
        "ended_below_best",
    )
    assert [entry[key] for key in keys] == pytest.approx([0.5, 0.5, 0.2, 2, 0.5, 0.3, 0.5])
    assert leaderboard([*rows, row("w", 0.1)])["leaderboard"][0]["cost"] is None


def test_the_effects_of_agent_and_model_are_told_apart():
    rows = [
        row(task, base + 0.1 * a + 0.03 * m + 0.02 * a * m, f"a{a}", f"m{m}")
        for task, base in (("x", 0.2), ("y", 0.6))
        for a in (-1, 1)
        for m in (-1, 1)
    ]
    effects = leaderboard([*rows, row("x", 0.9, "tuner", None)])["effects"]
    found = (effects["agent"]["a1"], effects["model"]["m1"], effects["interaction"]["a1 m-1"])
    assert [effect["effect"] for effect in found] == pytest.approx([0.1, 0.03, -0.02])


def test_text_stays_text_in_the_export(tmp_path):
    write_csv([row("=1+1", None, raw=-2.0, pressure={"depth": 3})], tmp_path / "r.csv")
    (record,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert [record[key] for key in ("task", "raw", "score", "pressure.depth")] == [
        "'=1+1",
        "-2.0",
        "",
        "3",
    ]
