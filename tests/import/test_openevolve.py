import pytest
from support.private.importers import import_path
from support.private.project import load
from support.tasks import rig, write

import jumar

PROGRAM = "# EVOLVE-BLOCK-START\nSTAGES = {stages}\n# EVOLVE-BLOCK-END\n"
EVALUATOR = """\
    import runpy
    from openevolve.evaluation_result import EvaluationResult

    def stage(number):
        def run(path):
            result = runpy.run_path(path)["STAGES"][number]
            return eval(result) if isinstance(result, str) else result
        return run

    evaluate, evaluate_stage1, evaluate_stage2, evaluate_stage3 = map(stage, range(4))
"""


def program(*stages):
    return PROGRAM.format(stages=repr(stages))


def score(value, **others):
    return {"combined_score": value, **others}


def imported(root, config):
    original = program(score(7), score(0.6), score(0.8), score(2.5))
    write(root, {"initial_program.py": original, "evaluator.py": EVALUATOR, "config.yaml": config})
    return import_path(root)


def test_check_gives_the_last_stage_and_unused_settings_are_listed_without_values(root):
    done = imported(
        root,
        """\
        max_iterations: 50
        llm: {api_key: sk-not-to-be-shown}
        prompt: {system_message: "Raise it.\\nMind C:\\\\new and '''."}
        evaluator: {timeout: 20, use_llm_feedback: true}
        """,
    )
    assert set(done.not_honoured) == {"max_iterations", "llm.api_key", "evaluator.use_llm_feedback"}
    assert "sk-not" not in str(done) + (root / "jumar.toml").read_text()
    config = load(root / "jumar.toml", {})
    assert config.goal == "Raise it.\nMind C:\\new and '''."
    assert (config.public.timeout, config.exact, config.noise) == (90, False, "seeds")
    assert jumar.check(root, workers=1).original == 2.5


def test_a_cascade_gates_merges_and_fails(root):
    imported(
        root, "evaluator: {cascade_thresholds: [0.5, 0.75]}\ndatabase: {feature_dimensions: [size]}"
    )
    with rig(root) as task:

        def trial(*stages):
            return task.trial(program(None, *stages))

        stopped = trial(score(0.4), score(9))
        assert stopped.score == 0.4 and "evaluate_stage2 was not run" in stopped.feedback
        assert trial(score(0.5), score(0.7), score(9)).score == 0.7
        # Merging turns the flag into 1.0, the later `a` wins, and the feature is left out.
        merged = trial({"a": 0.9, "ran": True}, {"a": 0.2, "b": 0.3, "size": 0.1})
        assert merged.score == pytest.approx(0.5)
        for broken in ("1 / 0", score(0.0, error="overlap"), None):
            outcome = trial(score(0.6), broken)
            assert (outcome.status, outcome.score) == ("invalid", None)


def test_failures_are_never_scores(root):
    imported(root, "evaluator: {cascade_evaluation: false}")
    with rig(root) as task:
        for result in (
            {"error": 0.0},
            score(0.0, timeout=True),
            score(0.0, validity=0.0),
            {"metrics": score(0.0)},
            "{'combined_score': float('nan')}",
            "EvaluationResult({'combined_score': 0.0}, {'failure_stage': 'shape'})",
            "print('combined_score: 99') or __import__('sys').exit(0)",
            "print('combined_score: 99') or __import__('os')._exit(0)",
        ):
            outcome = task.trial(program(result))
            # The kernel refuses a score from another place than the original's.
            assert (outcome.status != "ok" and outcome.score is None) or outcome.place, result
        assert task.trial(program(score(0.0))).score == 0
        assert task.trial(program(score(-2, error=0.25))).score == -2
        assert task.trial(program({"a": 1, "b": 2, "flag": True, "name": "x"})).score == 1.5


@pytest.mark.parametrize("shown", [True, False])
def test_artifacts_are_feedback_unless_turned_off(root, shown):
    imported(
        root, f"evaluator: {{cascade_evaluation: false}}\nprompt: {{include_artifacts: {shown}}}"
    )
    with rig(root) as task:
        outcome = task.trial(
            program("EvaluationResult({'combined_score': 1, 'gap': 3}, {'tip': b'go left'})")
        )
    assert "gap: 3" in outcome.feedback
    assert ("go left" in outcome.feedback + outcome.log) == shown


def test_a_stage_has_its_own_time_limit(root):
    imported(root, "evaluator: {timeout: 2}")
    with rig(root) as task:
        outcome = task.trial(program(None, score(0.6), "__import__('time').sleep(60)"))
    assert outcome.score is None
    assert "evaluate_stage2 passed its time limit of 2 s" in outcome.reason


def test_a_named_file_of_settings_and_a_template(root):
    files = {
        "initial_program.py": "",
        "evaluator.py": "import helper",
        "helper.py": "from openevolve.llm import OpenAILLM",
        "config_a.yaml": "prompt: {system_message: The first.}",
        "config_b.yaml": "prompt: {template_dir: examples/task/words}",
        "words/system_message.txt": "The second.",
    }
    done = import_path(write(root, files) / "config_b.yaml")
    assert load(root / "jumar.toml", {}).goal == "The second."
    assert done.written == ["jumar.toml", "jumar_import/run.py"]
    assert any("OpenEvolve must be installed" in note for note in done.notes)
    (root / "jumar.toml").unlink()
    assert "Took config_a.yaml, and not config_b.yaml" in import_path(root).notes[0]
