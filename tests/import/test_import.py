"""The command itself, autoresearch, and Weco's spellings."""

import json

import pytest
from support.private.cli import app, split_goal
from support.private.importers import import_task
from support.private.kernel import InputError
from support.private.project import load
from support.tasks import TRAIN, write
from typer.testing import CliRunner

import jumar

EVOLVE = {"initial_program.py": "X = 1\n", "evaluator.py": "open('ran', 'w')\n"}
RESEARCH = {
    "program.md": """\
        # research
        ## Setup
        Create a branch.
        ## Experimentation
        Get the lowest val_bpb.
        ## The experiment loop
        LOOP FOREVER. If a run exceeds 2 minutes, kill it.
    """,
    "prepare.py": """\
        import os
        CACHE = os.path.join(os.path.expanduser("~"), ".cache", "autoresearch")
        def evaluate_bpb():
            return float(open(os.path.join(CACHE, "data")).read())
    """,
    "train.py": """\
        import random, prepare
        random.seed(42)
        print(f"---\\nval_bpb:          {prepare.evaluate_bpb():.6f}\\ndepth:            8")
    """,
}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def contents(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_it_only_adds_what_it_says_and_never_overwrites(root, monkeypatch):
    monkeypatch.chdir(write(root, {**EVOLVE, "config.yaml": "max_iterations: 5"}))
    before = contents(root)
    done = json.loads(command("import", root, "--json").stdout)
    after = contents(root)
    assert (done["format"], done["not_honoured"][0]["setting"]) == ("openevolve", "max_iterations")
    assert before.items() <= after.items()
    assert sorted(after.keys() - before.keys()) == done["written"]

    again = command("import", root)
    assert again.exit_code == 2 and "exists already" in again.stderr
    (root / "jumar.toml").unlink()
    assert "max_iterations" in command("import").stdout
    assert contents(root) == after


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main.py": ""}, r"(?s)evaluator\.py.*evaluate\.py.*program\.md"),
        ({**EVOLVE, "config.yaml": "a: [\nb"}, "not plain YAML at line 2"),
        ({**EVOLVE, "config.yaml": "evaluator: {timeout: soon}"}, "evaluator.timeout"),
        ({**EVOLVE, "jumar_import/run.py": "mine"}, "in the way"),
        ({**RESEARCH, "train.py": "", "prepare.py": ""}, "prints no val_bpb"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(root, files, message):
    before = contents(write(root, files))
    with pytest.raises(InputError, match=message):
        import_task(root)
    assert contents(root) == before


def test_autoresearch(root, tmp_path, monkeypatch):
    home = write(tmp_path / "home", {".cache/autoresearch/data": "0.9979"})
    monkeypatch.setenv("HOME", str(home))
    done = import_task(write(root, RESEARCH))
    config = load(root / "jumar.toml", {})
    assert done.written == ["jumar.toml"]
    assert config.goal == "# research\n## Experimentation\nGet the lowest val_bpb.\n"
    assert (config.direction, config.public.timeout, config.gpus) == ("min", 120, 0)
    assert jumar.check(root).original == 0.9979


def test_autoresearch_on_cuda_gets_a_gpu(root):
    import_task(write(root, {**RESEARCH, "train.py": "torch.cuda.init()\nprint('val_bpb: 1')"}))
    assert load(root / "jumar.toml", {}).gpus == 1


@pytest.mark.parametrize(
    ("sources", "goal", "direction"),
    [
        (["--source", "train.py"], "maximize", "max"),
        (["--sources", "b.py", "train.py"], "min", "min"),
    ],
)
def test_run_takes_wecos_spellings(root, monkeypatch, sources, goal, direction):
    monkeypatch.chdir(write(root, {"train.py": TRAIN, "b.py": ""}))
    flags = ["--eval-command", "python train.py", "--metric", "loss", "--goal", goal, "--steps", 2]
    done = command("run", *sources, *flags, "--seed", 1, "--json")
    assert done.exit_code == 0, done.output
    result = json.loads(done.stdout)
    assert (result["direction"], result["trials"]) == (direction, 2)


def test_any_other_goal_is_for_the_agent_and_directions_must_agree(root):
    assert split_goal("Maximize speed", True, False) == ("Maximize speed", True, False)
    done = command("run", root, "--goal", "max", "--minimize")
    assert done.exit_code == 2 and "not both" in done.stderr
