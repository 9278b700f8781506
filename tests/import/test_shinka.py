from support.private.importers import import_path
from support.private.project import load
from support.tasks import rig, write

import jumar

SECRET = "8675309"
EVALUATE = """\
    import argparse, sys
    from shinka.core import run_shinka_eval

    parser = argparse.ArgumentParser()
    for flag in ("--program_path", "--results_dir", "--scale"):
        parser.add_argument(flag, required=True)
    args = parser.parse_args()
    assert args.program_path.endswith("main.py")

    def aggregate(results):
        return {
            "combined_score": sum(results) * float(args.scale),
            "public": {"runs": len(results)},
            "private": {"holdout": 8675309},
            "text_feedback": "Aim higher.",
            "extra_data": object(),
        }

    metrics, _, _ = run_shinka_eval(
        args.program_path, args.results_dir, "play", 3, aggregate_metrics_fn=aggregate,
        validate_fn=lambda result: (not result < 0, "below zero"), run_workers=2,
    )
    print(metrics)
    print(metrics, file=sys.stderr)
    assert metrics["combined_score"] != 6000, metrics
"""
LAUNCH = """\
    from pathlib import Path
    HERE = Path(__file__).resolve().parent
    RUNS = 3
    message = f"Play {RUNS} times." + " Win."
    job = LocalJobConfig(eval_program_path=str(HERE / "evaluate.py"), time="00:01:30", extra_cmd_args={"scale": 2})
    evo = EvolutionConfig(task_sys_msg=message, num_generations=5, init_program_path="examples/game/initial.py")
    open(HERE / "ran", "w")
"""


def task(root, **files):
    play = "def play(seed):\n    return seed\n"
    return write(root, {"initial.py": play, "evaluate.py": EVALUATE, "run_evo.py": LAUNCH, **files})


def test_the_launch_script_is_read_and_not_run(root):
    done = import_path(task(root, **{"results/old/gen_0/metrics.json": SECRET}))
    config = load(root / "jumar.toml", {})
    assert (config.goal, config.public.timeout) == ("Play 3 times. Win.", 90)
    assert config.ignore == ["results/old"]
    assert set(done.not_honoured) == {"evo.num_generations", "run_shinka_eval.run_workers"}
    assert not (root / "ran").exists()
    assert jumar.check(root, workers=1).original == (1 + 2 + 3) * 2


def test_failures_fail_and_private_metrics_stay_private(root):
    import_path(task(root))
    with rig(root) as made:
        good = made.trial()
        assert good.feedback == "Aim higher.\nruns: 3"
        assert SECRET not in repr(good)
        for result, cause in (
            ("-1", "below zero"),
            ("1 / 0", "ZeroDivisionError"),
            ("float('nan')", "not a finite number"),
            ("1000", "evaluate.py, line 25: AssertionError"),
            ("__import__('sys').exit(0)", "no readable correct.json"),
        ):
            outcome = made.trial(f"def play(seed):\n    return {result}\n")
            assert outcome.score is None and cause in outcome.reason
            assert SECRET not in repr(outcome)


def test_yaml_under_a_script_that_overrides_it(root):
    launch = """\
        config = yaml.safe_load(open("small.yaml"))
        config["evo_config"]["task_sys_msg"] = "From the script."
        evo = EvolutionConfig(**config["evo_config"])
    """
    small = "evo_config: {task_sys_msg: No., use_text_feedback: false}\njob: {time: 1:00:00, extra_cmd_args: {scale: -1}}"
    import_path(task(root, **{"run_evo.py": launch, "small.yaml": small, "large.yaml": "evo: {}"}))
    config = load(root / "jumar.toml", {})
    assert (config.goal, config.public.timeout) == ("From the script.", 3600)
    with rig(root) as made:
        outcome = made.trial()
    assert (outcome.score, outcome.feedback) == (-6, "runs: 3")


def test_values_that_only_running_would_give_are_listed_and_not_guessed(root):
    launch = """\
        message = "One."
        message += " Two."
        extra = {"scale": 1}
        extra["scale"] = 5
        limit = limit
        LocalJobConfig(extra_cmd_args=extra, time=limit)
        EvolutionConfig(task_sys_msg=message)
    """
    done = import_path(task(root, **{"run_evo.py": launch}))
    for name in ("evo.task_sys_msg", "job.extra_cmd_args", "job.time"):
        assert "cannot be read without running" in done.not_honoured[name]
    assert "--scale" not in (root / "jumar.toml").read_text()
