"""The command itself, autoresearch, and Weco's spellings."""

import json
import shlex
import subprocess
import sys

import pytest
from support.private.cli import app, split_goal
from support.private.importers import import_path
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
        import_path(root)
    assert contents(root) == before


def test_autoresearch(root, tmp_path, monkeypatch):
    home = write(tmp_path / "home", {".cache/autoresearch/data": "0.9979"})
    monkeypatch.setenv("HOME", str(home))
    done = import_path(write(root, RESEARCH))
    config = load(root / "jumar.toml", {})
    assert done.written == ["jumar.toml"]
    assert config.goal == "# research\n## Experimentation\nGet the lowest val_bpb.\n"
    assert (config.direction, config.public.timeout, config.gpus) == ("min", 120, 0)
    assert jumar.check(root).original == 0.9979


def test_autoresearch_on_cuda_gets_a_gpu(root):
    import_path(write(root, {**RESEARCH, "train.py": "torch.cuda.init()\nprint('val_bpb: 1')"}))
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


ASKS = "torch.cuda.is_available()"
EITHER = f"device = 'cuda' if {ASKS} else 'cpu'"


@pytest.mark.parametrize(
    ("code", "gpus"),
    [
        (EITHER, 0),
        (f"{EITHER}\nif device == 'cuda':\n    raise_limit()\nassert device in ('a', 'cpu')", 0),
        (f"if {ASKS}:\n    if old:\n        raise OSError\nelse:\n    device = 'cpu'", 0),
        (f"print({ASKS})\nmodel.to('cuda')", 1),
        (f"if not {ASKS}:\n    raise RuntimeError('No CUDA')\nx.to('cpu')", 1),
        (f"assert {ASKS}\nx.to('cpu')", 1),
        (f"if {ASKS}:\n    pass\nelif mps():\n    x.to('cpu')\nelse:\n    sys.exit(1)", 1),
        (f"{EITHER}\nif device != 'cuda':\n    raise SystemExit", 1),
    ],
)
def test_a_fork_that_stops_without_cuda_needs_a_gpu(root, code, gpus):
    import_path(write(root, {**RESEARCH, "train.py": f"{code}\nprint('val_bpb:', 1)"}))
    assert load(root / "jumar.toml", {}).gpus == gpus


MARKED = "# EVOLVE-BLOCK-START\nX = 3\n# EVOLVE-BLOCK-END\n"
FOR_OPENEVOLVE = """\
import runpy
def evaluate(program_path):
    return {"combined_score": runpy.run_path(program_path)["X"]}
"""
FOR_SHINKA = """\
import json, runpy
def main(program_path, results_dir):
    score = runpy.run_path(program_path)["X"]
    json.dump({"combined_score": score}, open(results_dir + "/metrics.json", "w"))
    json.dump({"correct": True}, open(results_dir + "/correct.json", "w"))
"""
AS_SCRIPT = f"{FOR_SHINKA}import sys\nmain(sys.argv[2], sys.argv[4])"


@pytest.mark.parametrize(
    ("tool", "evaluator", "starter"),
    [
        (
            "ShinkaEvolve",
            AS_SCRIPT,
            {
                "go.py": "HERE = os.path.dirname(__file__)\n"
                "LocalJobConfig(eval_program_path=os.path.join(HERE, 'grading', 'grade.py'))\n"
                "EvolutionConfig(init_program_path='task/src/seed.py')"
            },
        ),
        (
            "ShinkaEvolve",
            FOR_SHINKA,
            {
                "configs/task/a.yaml": "evaluate_function: {_target_: task.grading.grade.main}\n"
                "evo_config: {init_program_path: src/seed.py}"
            },
        ),
        ("OpenEvolve", FOR_OPENEVOLVE, {}),
        (
            "OpenEvolve",
            FOR_OPENEVOLVE,
            {"a.py": MARKED, "go.sh": 'openevolve-run "src/seed.py" \\\n grading/grade.py -i 5'},
        ),
        (
            "OpenEvolve",
            FOR_OPENEVOLVE,
            {
                "a.py": MARKED,
                "go.py": "import openevolve\n"
                "openevolve.run_evolution('src/seed.py', evaluator='grading/grade.py')",
            },
        ),
    ],
)
def test_files_may_have_any_name_and_place(root, tool, evaluator, starter):
    write(root, {"src/seed.py": MARKED, "grading/grade.py": evaluator, **starter})
    assert import_path(root).tool == tool
    config = load(root / "jumar.toml", {})
    command = [sys.executable, *shlex.split(config.public.run)[1:]]
    printed = subprocess.check_output(command, cwd=root)
    assert (config.edit, json.loads(printed)["combined_score"]) == (["src/seed.py"], 3)


def test_a_launcher_without_its_evaluator_says_so(root):
    write(root, {"initial.py": MARKED, "run_evo.py": "EvolutionConfig()"})
    with pytest.raises(InputError, match="eval_program_path"):
        import_path(root)
