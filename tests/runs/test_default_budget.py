"""Every run has a limit that it can reach."""

import pytest
from support.private.kernel import Limits
from support.private.project import load
from support.private.runs import DEFAULT_COST, DEFAULT_TRIALS, Settings, budget_of, control_limits
from support.tasks import jumar, simple

PAID = {"model": "m", "base_url": "http://127.0.0.1:1/v1", "price": (1, 1)}
FREE = {**PAID, "price": (0, 0)}
CODER = {"agent_command": "mini-swe-agent"}


def task(root, top="", **budget):
    flags = {f"budget.{key}": value for key, value in budget.items()}
    return load(simple(root, top=top) / "jumar.toml", flags)


@pytest.mark.parametrize(
    ("settings", "top", "given", "added"),
    [
        ({}, "", {"cost": 5}, {"trials": DEFAULT_TRIALS}),
        (FREE, "", {"cost": 5}, {"trials": DEFAULT_TRIALS}),
        (FREE, "models = [{}]", {"cost": 5}, {"trials": DEFAULT_TRIALS}),
        ({**PAID, "agent": "tuner"}, "", {"cost": 5}, {"trials": DEFAULT_TRIALS}),
        ({**PAID, "agent": "tuner"}, "models = [{}]", {"cost": 5}, {}),
        (PAID, "", {"cost": 5}, {}),
        ({}, "", {"cost": 5, "time": 60}, {}),
        (CODER, "", {"trials": 1}, {"cost": DEFAULT_COST}),
        (CODER, "", {"cost": 5}, {}),
    ],
)
def test_a_default_is_added_with_a_notice_where_it_is_needed(root, settings, top, given, added):
    limits, notice = budget_of(task(root, top, **given), Settings(**settings))
    assert (limits, bool(notice)) == (Limits(**given, **added), bool(added))


def test_a_control_that_spends_nothing_gets_a_cap_on_trials(root):
    config, cost = task(root), Limits(cost=5)
    tuner, climber = (Settings(**PAID, control=name) for name in ("tuner", "climber"))
    assert control_limits(cost, tuner, config, 3) == Limits(DEFAULT_TRIALS, 5)
    assert control_limits(cost, tuner, config, 80) == Limits(80, 5)
    assert control_limits(cost, climber, config, 80) == cost
    assert control_limits(Limits(4, 5), tuner, config, 3) == Limits(4, 5)


def test_a_run_with_only_a_cost_and_no_model_ends(root):
    done = jumar(simple(root), "run", "--cost", 5, "--json")
    assert done.json["trials"] <= DEFAULT_TRIALS and f"{DEFAULT_TRIALS} trials" in done.err
