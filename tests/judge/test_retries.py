"""The same change, judged again."""

import shutil

import pytest
from support.private.top import open_run
from support.tasks import git, simple, write

PROGRAM = """\
. ./scale.sh
echo "loss: $(( JUMAR_SEED % 1000 + SCALE * GAIN ))"
"""


def task(root, gain, *, scale=1, **parts):
    """A shell program, for speed. The working tree's lowers the loss by `gain`."""
    files = {"run.sh": f"GAIN=0\n{PROGRAM}", "scale.sh": f"SCALE={scale}\n", "notes.md": "Old."}
    simple(root, files, edit="run.sh", public='run = "sh run.sh"', **parts)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Base")
    return write(root, {"run.sh": f"GAIN={-gain}\n{PROGRAM}"})


def trials(root, result):
    """The verdict's trials of the change: each one's seed, and how long it took."""
    with open_run(result.run, root) as run:
        return {(t.seed, t.seconds) for t in run.state.trials[1] if t.phase == "verdict"}


def seeds(root, result):
    return {seed for seed, _ in trials(root, result)}


def test_a_verdict_stands_whatever_the_seed_the_notes_or_a_smaller_budget(root, judge):
    first = judge(task=task(root, -5))
    write(root, {"notes.md": "Try again.", "judge.log": "worse"})
    for flags in ({}, {"seed": 7}, {"pairs": 4}, {"time": "1h"}):
        again = judge(**flags)
        assert (again.verdict, again.message) == ("worse", first.message)
        assert trials(root, again) == trials(root, first)
        assert sum("That verdict stands" in caveat for caveat in again.caveats) == 1


def test_more_pairs_are_pooled_and_a_fresh_try_is_held_to_more(root, judge):
    first = judge(task=task(root, -5), pairs=4)
    more = judge(pairs=12, seed=7)
    assert trials(root, first) < trials(root, more)
    assert f"run {first.run} (`not_shown`). Its 4 pairs are pooled" in str(more.caveats)
    assert "try 2, luck may pass for a gain only 1.25%" in str(more.caveats)
    fresh = judge(fresh=True)
    assert not trials(root, fresh) & trials(root, more)
    assert "set aside" in str(fresh.caveats) and "try 3" in str(fresh.caveats)


def test_another_checkout_draws_the_same_seeds(root, judge):
    copy = shutil.copytree(task(root, 5), root.with_name("copy"), copy_function=shutil.copy)
    ours, theirs = judge(), judge(task=copy)
    assert seeds(root, ours) == seeds(copy, theirs)
    write(copy, {"run.sh": f"GAIN=-6\n{PROGRAM}"})
    assert not seeds(root, ours) & seeds(copy, judge(task=copy))


def test_other_source_makes_it_another_question(root, judge):
    assert judge(task=task(root, 5, scale=-1)).verdict == "worse"
    write(root, {"scale.sh": "SCALE=1\n"})
    git(root, "commit", "-qm", "Mend", "scale.sh")
    again = judge()
    assert again.gain == 5 and "measured anew" in str(again.caveats)
    assert "try 2" not in str(again.caveats)


def test_a_retry_is_no_further_use_of_the_sealed_split(root, judge):
    write(root, {"sealed.txt": "1"})
    judge(task=task(root, 5, rest='[sealed]\nfiles = ["sealed.txt"]'), pairs=3)
    write(root, {"notes.md": "Try again."})
    assert "used before" not in str(judge(pairs=3, fresh=True).caveats)
    use = next(root.glob(".jumar/looks/*.json"))
    for other in range(4):
        use.with_name(f"{other}.json").write_text(
            use.read_text().replace('ge": "', f'ge": "{other}')
        )
    write(root, {"run.sh": f"GAIN=-6\n{PROGRAM}"})
    said = str(judge(pairs=3).caveats)
    assert "for 5 earlier verdicts" in said and "fresh sealed data" in said


@pytest.mark.parametrize("sealed", ["", '[sealed]\nrun = "sh run.sh sealed"'])
def test_a_change_that_always_fails_is_worse_and_may_be_tried_again(root, judge, sealed):
    write(task(root, 5, rest=sealed), {"run.sh": "echo 'No module named fast' >&2; exit 1\n"})
    first = judge(pairs=5)
    assert first.verdict == "worse" and "failed in 5 of 5 pairs" in first.message
    assert "No module named fast" in str(first.caveats)
    assert "No scores could be compared then" in str(judge(pairs=5).caveats)
