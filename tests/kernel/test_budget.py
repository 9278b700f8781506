import threading

import pytest
from support.private.kernel import Budget, BudgetExhausted, Cancelled, Limits


def test_a_childs_spending_counts_against_its_parent():
    parent = Budget(Limits(cost=1.0))
    first, second = Budget(Limits(cost=0.8), parent), Budget(Limits(cost=0.8), parent)
    first.hold(0.75)
    first.settle(0.75, 0.5)
    assert (first.dollars_left, second.dollars_left) == pytest.approx((0.3, 0.5))
    with pytest.raises(BudgetExhausted, match="cost"):
        second.hold(0.6)


def test_a_hold_waits_for_another_to_settle_low():
    budget, held = Budget(Limits(cost=1.0)), threading.Event()
    budget.hold(0.9)
    threading.Thread(target=lambda: budget.hold(0.5) or held.set()).start()
    assert not held.wait(0.1)
    budget.settle(0.9, 0.1)
    assert held.wait(20)


def test_cancelling_and_deadlines_reach_children():
    parent = Budget(Limits())
    child = Budget(Limits(time=1000), parent)
    parent.deadline = 0
    with pytest.raises(BudgetExhausted, match="time"):
        child.sleep(1000)
    parent.cancel()
    with pytest.raises(Cancelled):
        child.check()
