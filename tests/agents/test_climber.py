"""Each of climber's mechanisms."""

import itertools
import math
import random
import statistics
import threading
from collections import Counter

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, noisy, task, wander
from support.private.kernel import Outcome
from support.server import block, whole


def climb(reply, score=lambda x, _: x, trials=40, effort=None):
    """Returns the run's state and its prompts. `reply(n)` gives the n-th file."""
    agent, count = bundled("climber"), itertools.count(1)

    def answer(prompt):
        n = next(count)
        return f"Idea number {n:04}.\n" + whole(str(reply(n)))

    model = MemoryModel(answer)
    model.effort = effort
    bench = Bench.of(
        agent.step, choose=agent.choose, measure=MemoryMeasure(score), model=model, trials=trials
    )
    bench.run()
    return bench.state, model.prompts


def test_it_builds_on_a_clear_gain_at_once():
    state, _ = climb(lambda n: n, trials=60)
    assert [p.parent for p in state.proposals[1:13]] == [*range(12)]


@pytest.mark.parametrize(("trials", "drafts"), [(8, 1), (24, 2), (100, 5)])
def test_its_drafts_fit_the_budget(trials, drafts):
    state, _ = climb(lambda n: -n, trials=trials)
    strategies = [p.tags["strategy"] for p in state.proposals[1:] if p.tags["role"] == "draft"]
    assert len(strategies) == len({*strategies}) == drafts


def lines(edits, score, slots=1, trials=40, original="0\na\nb\nc\nd\ne\n"):
    """`edits(n)` gives the n-th reply. `score` is given a candidate's text and its order."""
    agent, count = bundled("climber"), itertools.count()
    bench = Bench.of(
        agent.step,
        choose=agent.choose,
        measure=MemoryMeasure(lambda _, order: score(order.files["x"], order), slots),
        model=MemoryModel(lambda prompt: edits(next(count))),
        on=task(original={"x": original}, pairs=3),
        trials=trials,
    )
    result = bench.run()
    return bench, bench.state.files(result.submitted)["x"]


def together(replies):
    """After one draft, the next two steps are in flight at once, so they have the same parent."""
    both = threading.Barrier(2)

    def edit(n):
        if n in (2, 3):
            both.wait(60)
        return replies[n] if n < len(replies) else block("0", f"0 #{n}")

    return edit


def test_wins_that_were_in_flight_together_end_up_together():
    replies = [block("a", "a-"), block("a", "a--"), block("c", "c+"), block("e", "e+")]
    _, text = lines(together(replies), lambda x, _: x.count("+") - x.count("-"), 2, trials=20)
    assert ("c+" in text, "e+" in text, "-" in text) == (True, True, False)


def test_the_model_is_shown_a_win_that_conflicts():
    replies = [block("a", "a-"), block("a", "a--"), block("c", "c one+"), block("c", "c two++")]
    bench, _ = lines(together(replies), lambda x, _: x.count("+") - x.count("-"), 2, trials=20)
    asked = [p.text for p in bench.parts.proposer.model.prompts if "to take in" in p.user]
    assert "+c one+" in asked[0] and "c two++" in asked[0]


def test_the_optimiser_waits_for_ten_trials_finds_the_optimum_and_then_gives_way():
    agent, count = bundled("climber"), itertools.count()

    class Measure(MemoryMeasure):
        def measure(self, order, meter):
            if not order.files["x.py"].startswith("scale"):
                return Outcome(status="crashed", reason="It does not parse.")
            scale = float(order.files["x.py"].split()[2])
            return Outcome(
                score=-(math.log(scale / 3) ** 2) - 0.01 * order.files["x.py"].count("#")
            )

    bench = Bench.of(
        agent.step,
        choose=agent.choose,
        measure=Measure(),
        model=MemoryModel(lambda _: block("print(scale)", f"#{next(count)}\nprint(scale)")),
        on=task(original={"x.py": "scale = 1.0\nprint(scale)\n"}, pairs=3),
        trials=60,
    )
    submitted = bench.run().submitted
    tuned = [p.candidate for p in bench.state.proposals[1:] if p.tags["role"] == "tune"]
    assert min(tuned) > 10 and len(tuned) <= 5
    assert float(bench.state.files(submitted)["x.py"].split()[2]) == pytest.approx(3, rel=0.1)


def test_the_bandit_favours_the_strategy_that_wins():
    agent, count = bundled("climber"), itertools.count(1)
    model = MemoryModel(
        lambda prompt: whole(str(next(count) * (1 if "Specialise" in prompt.user else -1)))
    )
    bench = Bench.of(agent.step, measure=MemoryMeasure(lambda x, _: x), model=model, trials=60)
    bench.run()
    pulls = Counter(p.tags["strategy"] for p in bench.state.proposals[1:])
    assert pulls.most_common(1)[0][0] == "specialist"


def test_a_plateau_raises_the_effort_and_asks_for_a_change_of_mechanism():
    _, prompts = climb(lambda n: -n, effort="low")
    assert (prompts[6].effort, prompts[-1].effort) == ("low", "medium")
    assert "change the mechanism" in prompts[-1].user
    assert "stalled" not in prompts[6].user
    _, prompts = climb(lambda n: f"-1 {'abc'[n % 3] * n}")
    assert "stalled" in prompts[-1].user
    assert "only changed numbers" not in prompts[-1].user


def test_on_a_plateau_it_leaves_the_leading_line():
    state, _ = climb(lambda n: 10 if n == 3 else -n, trials=100)
    assert {p.parent for p in state.proposals[4:33]} == {3}
    assert 1 in {p.parent for p in state.proposals[33:45]}


def test_on_a_plateau_it_builds_on_neutral_edits():
    state, _ = climb(lambda n: f"{10 if n == 1 or n > 5 else -n} #{n}", trials=20)
    assert [state.proposals[n].parent for n in (7, 19, 20)] == [1, 18, 19]


def test_a_crash_is_debugged_and_frequent_errors_join_the_prompt():
    state, prompts = climb(lambda n: n if n % 2 else f"broken {n}", trials=9)
    assert (state.proposals[3].parent, state.proposals[3].tags["role"]) == (2, "debug")
    assert "root cause" in prompts[2].user
    assert "not a number (x4)" in prompts[-1].user
    assert "Frequent errors" not in climb(lambda n: n, trials=9)[1][-1].user


def test_the_prompt_has_the_feedback_the_worst_items_and_how_ideas_fared():
    def score(x, order):
        return Outcome(score=x, feedback="FEEDBACK", items={f"q{n}": n for n in range(50)})

    prompt = climb(lambda n: 5 if n == 1 else -n, score, trials=4)[1][-1].user
    assert all(
        part in prompt
        for part in ("FEEDBACK", "q0: 0", "q4: 4", "0001. => 5, better", "0002. => -2, worse")
    )
    assert "q5" not in prompt


def test_the_prefix_is_stable_and_the_prompt_does_not_grow():
    _, prompts = climb(lambda n: f"{random.Random(n).gauss(n / 20, 1):08.3f}", trials=500)
    assert len({prompt.system for prompt in prompts}) == 1
    assert max(len(p.text) for p in prompts[490:]) <= 1.2 * min(len(p.text) for p in prompts[45:55])


def test_beliefs_overstate_less_than_the_luckiest_score():
    believed, luckiest = [], []
    for seed in range(8):
        bench = Bench.of(wander, measure=MemoryMeasure(noisy(2)), trials=60, seed=seed)
        bench.run()
        state = bench.state
        lucky = max((c for c in state.history.candidates.values()), key=lambda c: max(c.scores))
        best = state.history.best
        believed.append(state.history.beliefs[best.id].mean - float(best.files["x"]))
        luckiest.append(max(lucky.scores) - float(lucky.files["x"]))
    assert abs(statistics.fmean(believed)) < statistics.fmean(luckiest) / 2
