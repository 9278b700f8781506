"""OpenEvolve on the simulation, at its default settings. Prints one JSON line for each run.

Run it with the Python of an environment that has `openevolve==0.4.0`: with_openevolve.py [SEEDS]
"""

import json
import logging
import sys
import tempfile
from pathlib import Path

from openevolve import run_evolution
from openevolve.config import Config, LLMModelConfig
from simulation import LANDSCAPES, NOISES, ORIGINAL, TRIALS, serve, true_value

EVALUATOR = """
import random, sys
sys.path.insert(0, {home!r})
from simulation import true_value

def evaluate(path):
    program = open(path).read()
    luck = random.Random({seed!r} + program).gauss(0, {noise})
    return {{"combined_score": true_value({landscape!r}, program) + luck}}
"""


def search(server, landscape, noise, seed):
    config = Config(random_seed=seed + 1, log_level="ERROR", checkpoint_interval=10 * TRIALS)
    url = f"{server}/{landscape}-{noise}/{seed}/v1"
    config.llm.api_base, config.llm.api_key = url, "none"
    config.llm.models = [LLMModelConfig(name="simulated", api_base=url, api_key="none")]
    config.llm.__post_init__()  # hands the shared settings on to that model
    config.evaluator.cascade_evaluation = False
    with tempfile.TemporaryDirectory() as folder:
        program, evaluator = Path(folder, "program.py"), Path(folder, "evaluator.py")
        program.write_text(ORIGINAL)
        home = str(Path(__file__).parent)
        evaluator.write_text(
            EVALUATOR.format(home=home, seed=str(seed), noise=noise, landscape=landscape)
        )
        result = run_evolution(program, evaluator, config, TRIALS, f"{folder}/out")
    logging.getLogger().handlers.clear()  # each run adds its own
    return {"true": true_value(landscape, result.best_code), "reported": result.best_score}


if __name__ == "__main__":
    server = serve()
    for seed in range(int((sys.argv[1:] or [20])[0])):
        for landscape in LANDSCAPES:
            for noise in NOISES:
                cell = {"agent": "openevolve", "landscape": landscape, "noise": noise, "seed": seed}
                print(json.dumps({**cell, **search(server, landscape, noise, seed)}), flush=True)
