"""Keys of the task's file, given as flags or as keywords."""

import pytest
from support.private.top import open_run
from support.tasks import TRAIN, commit, git, jumar, simple, write

import jumar as api

FLAGS = {
    "require": "size < 9",
    "track": "size",
    "protect": "train.py:report",
    "context": "notes.md",
    "share": "data",
    "env": "SIZE",
}
FILES = {
    "train.py": TRAIN + "def report():\n    print('size:', os.environ['SIZE'])\nreport()\n",
    "notes.md": "Five is best.",
    "data/rows.csv": "1",
}


def test_flags_alone_make_a_task_that_resume_keeps(root, monkeypatch):
    monkeypatch.setenv("SIZE", "3")
    flags = [word for name, value in FLAGS.items() for word in (f"--{name}", value)]
    task = ["--edit", "train.py", "--eval", "python train.py", "--metric", "loss", "--minimize"]
    limits = ["--timeout", "2m", "--pairs", 3, "--trials", 1]
    assert jumar(write(root, FILES), "run", *task, *flags, *limits, "--json").json["verdict"]
    assert api.resume(task=root, trials=2).pairs <= 3
    with open_run(None, root) as run:
        config = run.setup.config
    assert {name: getattr(config, name) for name in FLAGS} == {k: [v] for k, v in FLAGS.items()}
    assert (config.public.timeout, config.verdict.pairs) == (120, 3)


def test_keywords_replace_the_files_keys(root, monkeypatch):
    monkeypatch.setenv("SIZE", "3")
    simple(root, FILES, top='require = ["size < 1"]')
    assert api.check(root, **FLAGS, timeout=60, pairs=4).pairs == 4


@pytest.mark.parametrize(
    ("flag", "value"), [("pairs", "2"), ("timeout", "soon"), ("require", "fast"), ("env", "A=1")]
)
def test_a_bad_value_is_named_by_its_flag(root, flag, value):
    with pytest.raises(api.InputError, match=f"^--{flag}: "):
        api.check(simple(root), **{flag: value})


@pytest.mark.parametrize(("beatable", "verdict"), [("false", "better_here"), ("true", "improved")])
def test_a_score_past_a_record_is_not_doubted(tmp_path, beatable, verdict):
    simple(tmp_path, rest=f"[anchors]\nuninformative = 9\noptimum = 3\nbeatable = {beatable}")
    git(tmp_path, "init")
    commit(tmp_path)
    write(tmp_path, {"train.py": TRAIN.replace("= 1.0", "= 4.0")})
    assert jumar(tmp_path, "judge", "--json").json["verdict"] == verdict
