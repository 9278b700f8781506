"""What each part of a change is worth, on the kernel with trials as function calls."""

import pytest
from support.parts import explained


def kept(found):
    return [part.id for part in found.parts if part.kept]


def test_it_finds_the_parts_that_help_and_those_that_they_need():
    def gain(has):
        return (
            None if 2 in has and 1 not in has else 4 * (2 in has) + 4 * (5 in has) - 3 * (6 in has)
        )

    found, _ = explained(6, gain, noise=1)
    assert (kept(found), found.trials, found.parts[1].needs) == ([1, 2, 5], 48, (1,))
    for at, truth in ((4, 4), (5, -3)):
        low, high = found.parts[at].interval
        assert low < truth < high
    assert [commit.parts for commit in found.commits] == [(1, 2), (5,)]


@pytest.mark.parametrize(
    ("gain", "wanted"),
    [
        (lambda has: 2 * (3 in has) - (4 in has), [3]),
        (lambda has: 2 * ({1, 4} <= has), [1, 4]),
        (lambda has: 2 * bool({1, 4} & has), [4]),
        (lambda has: None if 2 in has and 1 not in has else 2 * (2 in has), [1, 2]),
        (lambda has: None if 2 in has and 1 not in has else 2 * (5 in has), [5]),
    ],
)
def test_with_no_noise_it_is_exact_in_two_trials_a_part(gain, wanted):
    found, state = explained(5, gain, noise=0)
    assert kept(found) == wanted and found.trials <= 12
    text = state.files(found.trimmed)["x"]
    assert [n for n in range(1, 6) if f"p{n} = on" in text] == wanted


@pytest.mark.parametrize("noise", [0, 0.1])
def test_parts_that_cannot_run_apart_get_no_effects(noise):
    found, _ = explained(3, lambda has: None if 0 < len(has) < 3 else len(has), noise=noise)
    assert "cannot run apart" in found.message
    assert [(part.effect, part.kept) for part in found.parts] == [(None, True)]


def test_with_too_few_trials_nothing_is_made_up_or_dropped():
    found, _ = explained(6, lambda has: 4 * (2 in has), noise=1, most=5)
    assert found.trials == 5 and found.trimmed is None
    assert all(part.kept and part.effect is None for part in found.parts)


def test_many_small_gains_are_not_all_dropped():
    found, _ = explained(12, lambda has: 8 * (1 in has) + 0.6 * len(has - {1}), noise=1)
    assert len(kept(found)) >= 7


def test_a_part_that_ruins_the_score_without_another_needs_it():
    def gain(has):
        return {(): 0, (1,): -50, (2,): -1, (1, 2): 2}[tuple(sorted(has - {3}))]

    found, _ = explained(3, gain, noise=0.05)
    assert (kept(found), found.parts[0].needs) == ([1, 2], (2,))


def test_nothing_is_dropped_if_the_rest_then_lose_the_gain():
    def gain(has):
        return {(): 0, (1,): 1, (2,): 1, (1, 2): 1}[tuple(sorted(has - {3}))] + 0.2 * (3 in has)

    for seed in range(5):
        found, _ = explained(3, gain, noise=0.01, seed=seed)
        assert {1, 2} & {*kept(found)}
