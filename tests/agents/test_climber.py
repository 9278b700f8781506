"""Each of climber's mechanisms."""

import itertools
import random
import statistics
from collections import Counter

from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, noisy, wander
from support.private.kernel import Outcome
from support.server import whole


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


def test_it_drafts_with_each_strategy_then_builds_on_the_best():
    state, _ = climb(lambda n: n, trials=12)
    drafts, rest = state.proposals[1:6], state.proposals[6:]
    assert len({p.tags["strategy"] for p in drafts if p.parent == 0}) == 5
    assert all(p.parent == p.candidate - 1 for p in rest)
    forks = [p for p in rest if p.origin[0] % 5 == 0]
    assert forks
    assert all(p.tags["strategy"] != state.proposals[p.parent].tags["strategy"] for p in forks)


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
    state, _ = climb(lambda n: 10 if n == 1 else -n, trials=45)
    assert {p.parent for p in state.proposals[6:35]} == {1}
    assert {p.parent for p in state.proposals[37:]} == {1, 2}


def test_on_a_plateau_it_builds_on_neutral_edits():
    state, _ = climb(lambda n: f"{10 if n == 1 or n > 5 else -n} #{n}", trials=20)
    assert [state.proposals[n].parent for n in (10, 19, 20)] == [1, 18, 19]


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
