"""Small tasks of our own, each in the layout of a benchmark's checkout."""

import json
import random

from support.containers import IMAGE

ALGOTUNE = {
    "AlgoTuneTasks/base.py": "raise ImportError('it needs the whole of AlgoTune')",
    "AlgoTuneTasks/distinct/description.txt": "Count the distinct numbers.",
    "AlgoTuneTasks/distinct/distinct.py": """
        import logging
        import random
        import time

        from AlgoTuneTasks.base import register_task, Task


        @register_task("distinct")
        class Distinct(Task):
            def generate_problem(self, n, random_seed=1):
                draw = random.Random(random_seed)
                return {"numbers": [draw.randrange(n) for _ in range(n)]}

            def solve(self, problem):
                time.sleep(0.05)
                return Distinct._sorted(problem)

            @staticmethod
            def _sorted(problem):
                return sorted(set(problem["numbers"]))

            def is_solution(self, problem, solution):
                if list(solution) != self._sorted(problem):
                    logging.error("Those are not the numbers.")
                    return False
                return True
        """,
    "AlgoTuneTasks/unsized/description.txt": "It has no size.",
    "AlgoTuneTasks/unsized/unsized.py": "from AlgoTuneTasks.base import Task",
    "reports/generation.json": '{"distinct": {"n": 50}}',
    "reports/agent_summary.json": '{"distinct": {"a": {"final_speedup": "900.5"}, "b": {"final_speedup": "N/A"}}}',
}

HARBOR = {
    "instruction.md": "Shorten /app/words.txt, and keep the word `keep`.",
    "task.toml": """
        [verifier]
        timeout_sec = 60.0
        [environment]
        memory_mb = 512
        cpus = 2
        [optimization]
        metric = "word_count"
        direction = "lower"
        baseline = { score = 4 }
        reference = { score = 1, method = "the answer is keep" }
        """,
    "environment/Dockerfile": f"FROM {IMAGE}\nWORKDIR /app\nCOPY words.txt \\\n  count.sh ./\n",
    "environment/words.txt": "we keep few words\n",
    "environment/count.sh": "set -- $(cat words.txt); echo $#",
    "solution/solve.sh": "#!/bin/bash\n# not count.sh\ncat > /app/words.txt <<'EOF'\nkeep\ncp count.sh\nEOF\n",
    "tests/test.sh": """
        right=false; case "$(cat words.txt)" in *keep*) right=true; esac
        echo "{\\"reward\\": 0.0, \\"correctness\\": $right,
            \\"metric\\": $(sh count.sh)}" > /logs/verifier/reward.json
        """,
}

_ASSETS = '("asset:data/train", "/assets/data/train", True)'
AI4AI = {
    "instruction.md": "Estimate the centre.",
    "task.toml": f"""
        [agent]
        timeout_sec = 800
        [x-ai4ai.formal]
        retrain_budget_sec = 2000
        artifact_limit = 3
        [environment]
        image = "{IMAGE}"
        gpus = 0
        [metadata]
        fast_metric = "closeness_public"
        fast_direction = "max"
        final_metric = "distance"
        final_direction = "min"
        """,
    "declaration.py": f"""
        from container import Phase, checkpoint_validation_phase

        TRAINING = ({_ASSETS},)
        LIMIT = 60
        EXPLORE = Phase(name="explore", timeout_sec=800, command=("bash",), mounts=(*TRAINING, ("asset:data/fast", "/assets/data/fast", True)))
        RETRAIN = Phase(
            name="retrain", timeout_sec=2000, command=("bash", "/workspace/run.sh"), checkpoint_payload="model.txt",
            mounts=(*TRAINING, ("run:out", "/out", False)), exports={{"DATA": "/assets/data/train"}},
        )
        SCORE = Phase(
            name="score", timeout_sec=LIMIT, command=("python3", "/opt/harness/final_eval.py"),
            mounts=(("asset:data/final", "/assets/data/final", True),),
        )
        VALIDATE = checkpoint_validation_phase(SCORE, "centre")
        """,
    "environment/Dockerfile": f"FROM {IMAGE}\nCOPY solution/ /workspace/\nCOPY harness/ /opt/harness/\n",
    "solution/run.sh": """
        set -e
        [ ! -e /assets/data/final ] && [ ! -e /assets/data/fast ]
        save() { mkdir -p /out/checkpoints/checkpoint-$1; echo $2 > /out/checkpoints/checkpoint-$1/model.txt; }
        save 1 10; save 2 14; save 3 12; save 4 broken; save 10 $(( $(cat $DATA) + 10 ))
        echo "seconds $MAX_WALL_TIME_SECONDS"
        """,
    "harness/fast_eval.sh": 'echo "{\\"score\\": $(( $(cat /assets/data/fast) - $(cat $1) )), \\"n\\": 1}"',
    "harness/validate_checkpoint.py": """
        import json
        status = "valid" if open("/ckpt").read().strip().isdigit() else "invalid"
        json.dump({"status": status}, open("/out/validation.json", "w"))
        """,
    "harness/final_eval.py": """
        import json
        distance = abs(int(open("/ckpt").read()) - int(open("/assets/data/final").read()))
        json.dump({"metric": "distance", "score": distance}, open("/out/summary.json", "w"))
        open("/logs/verifier/reward", "w").write(str(-distance))
        """,
    "assets/data/train": "9",
    "assets/data/fast": "11",
    "assets/data/final": "10",
}

_COMMAND = "cp ../../../ml_tasks/Toy_fit/evaluate.py ./ && python evaluate.py"
FML = {
    "ml_tasks/Toy_fit/config.json": json.dumps(
        {
            "repo_dir": "workspace/Toy_fit/repository",
            "conda_env": "absent",
            "target_files": ["method.py"],
            "val_command": f"{_COMMAND} val",
            "test_command": f"{_COMMAND} test",
            "metric": "error_mean",
            "metric_direction": "lower",
        }
    ),
    "ml_tasks/Toy_fit/prompt.json": '{"task_description": "Lower the error."}',
    "ml_tasks/Toy_fit/baseline_results/val_info.json": '{"toy": {"means": {}}, "other": {"means": {}}}',
    "ml_tasks/Toy_fit/evaluate.py": """
        import json, os, sys
        from method import GUESS
        os.mkdir("results_tmp")
        error = abs(GUESS - {"val": 5, "test": 7}[sys.argv[1]])
        results = {"toy": {"means": {"error_mean": error}}, "other": {"means": {"error_mean": 99}}}
        for name in (sys.argv[1], "final"):
            json.dump(results, open(f"results_tmp/{name}_info.json", "w"))
        """,
    "ml_tasks/Toy_unset/config.json": json.dumps(
        dict.fromkeys(
            [
                "repo_dir",
                "target_files",
                "val_command",
                "test_command",
                "metric",
                "metric_direction",
            ],
            "x",
        )
    ),
    "configs/tasks/toy_fit.yaml": "metrics:\n  include_datasets: [toy]",
    "compute_agent_metrics.py": 'RANGE_META = {"Toy_fit": ("lower", 0.0, 50.0)}',
    "workspace/Toy_fit/repository/method.py": "GUESS = 1",
}

_ROWS = [(f"{at:03}", random.Random(at).randrange(100)) for at in range(200)]
_HOME = "mlebench/competitions/toy-sign"
MLE = {
    "mlebench/grade_helpers.py": """
        from mlebench.utils import import_fn

        class Grader:
            def __init__(self, name, grade_fn):
                self.grade_fn = import_fn(grade_fn)

            def rank_score(self, score, leaderboard):
                gold = score >= leaderboard["score"][0]
                return {"gold_medal": gold, "silver_medal": False, "bronze_medal": False}
        """,
    f"{_HOME}/config.yaml": """
        id: toy-sign
        dataset:
          answers: toy-sign/prepared/private/test.csv
          sample_submission: toy-sign/prepared/public/sample_submission.csv
        grader:
          name: accuracy
          grade_fn: mlebench.competitions.toy-sign.grade:grade
        """,
    f"{_HOME}/description.md": "Say whether x is large.",
    f"{_HOME}/leaderboard.csv": "teamId,score\n1,0.9\n2,0.7\n3,0.4\n",
    f"{_HOME}/grade.py": """
        def grade(submission, answers):
            if len(submission) != len(answers):
                raise ValueError(f"The answers are {answers['large'].tolist()}")
            return (submission.sort_values("id")["large"].values == answers.sort_values("id")["large"].values).mean()
        """,
    "data/toy-sign/prepared/private/test.csv": "id,x,large\n"
    + "".join(f"{i},{x},{int(x > 49)}\n" for i, x in _ROWS),
    "data/toy-sign/prepared/public/test.csv": "id,x\n" + "".join(f"{i},{x}\n" for i, x in _ROWS),
    "data/toy-sign/prepared/public/sample_submission.csv": "id,large\n"
    + "".join(f"{i},0\n" for i, _ in _ROWS),
}
