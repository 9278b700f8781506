"""A rival on the simulation, at its default settings. Prints one JSON line for each run.

Usage: with_rivals.py openevolve|skydiscover|gepa [LANDSCAPE ...]

Run it with the Python of an environment that has that tool, and with no network but loopback: their
defaults point at hosted providers.
"""

import itertools
import json
import logging
import random
import sys
import tempfile
from pathlib import Path

from simulation import LANDSCAPES, NOISES, TRIALS, edit, original, serve, true_value

EVALUATOR = """
import random, sys
sys.path.insert(0, {home!r})
from simulation import true_value

def evaluate(path):
    program = open(path).read()
    luck = random.Random(str({seed}) + program).gauss(0, {noise})
    return {{"combined_score": true_value({landscape!r}, program, {seed}) + luck}}
"""


def task(folder, landscape, noise, seed):
    program, evaluator = Path(folder, "program.py"), Path(folder, "evaluator.py")
    program.write_text(original(landscape))
    home = str(Path(__file__).parent)
    evaluator.write_text(EVALUATOR.format(home=home, seed=seed, noise=noise, landscape=landscape))
    return program, evaluator


def openevolve(url, folder, landscape, noise, seed):
    from openevolve import run_evolution
    from openevolve.config import Config, LLMModelConfig

    config = Config(random_seed=seed + 1, log_level="ERROR", checkpoint_interval=10 * TRIALS)
    config.llm.api_base, config.llm.api_key = url, "none"
    config.llm.models = [LLMModelConfig(name="simulated", api_base=url, api_key="none")]
    config.llm.__post_init__()  # hands the shared settings on to that model
    config.evaluator.cascade_evaluation = False
    files = task(folder, landscape, noise, seed)
    return run_evolution(*files, config, TRIALS, f"{folder}/out").best_code


def skydiscover(url, folder, landscape, noise, seed):
    """Its `topk`, which did best of its searches here."""
    from skydiscover import run_discovery
    from skydiscover.config import Config, LLMModelConfig

    config = Config(log_level="ERROR", checkpoint_interval=10 * TRIALS)
    config.llm.api_base, config.llm.api_key = url, "none"
    config.llm.models = [LLMModelConfig(name="simulated", api_base=url, api_key="none")]
    config.llm.__post_init__()
    config.evaluator.cascade_evaluation = False
    files = task(folder, landscape, noise, seed)
    return run_discovery(*files, config, TRIALS, f"{folder}/out").best_solution


def gepa(url, folder, landscape, noise, seed):
    """Its model is a function, and its replies are whole files."""
    from gepa import optimize_anything as tool

    numbers = itertools.count()

    def model(prompt):
        program, old, new = edit(prompt, seed, next(numbers))
        return f"```\n{program.replace(old, new)}\n```"

    def score(program):
        luck = random.Random(str(seed) + program).gauss(0, noise)
        return true_value(landscape, program, seed) + luck

    config = tool.GEPAConfig(
        engine=tool.EngineConfig(seed=seed, max_metric_calls=TRIALS, parallel=False),
        reflection=tool.ReflectionConfig(reflection_lm=model),
    )
    return tool.optimize_anything(
        original(landscape), evaluator=score, config=config
    ).best_candidate


if __name__ == "__main__":
    server, (name, *landscapes) = serve(), sys.argv[1:]
    search = {one.__name__: one for one in (openevolve, skydiscover, gepa)}[name]
    results, sys.stdout = sys.stdout, sys.stderr
    for seed, landscape, noise in itertools.product(range(20), landscapes or LANDSCAPES, NOISES):
        with tempfile.TemporaryDirectory() as folder:
            url = f"{server}/{landscape}-{noise}/{seed}/v1"
            program = search(url, folder, landscape, noise, seed)
        logging.getLogger().handlers.clear()  # each run adds its own
        cell = {"agent": name, "landscape": landscape, "noise": noise, "seed": seed}
        print(
            json.dumps({**cell, "true": true_value(landscape, program, seed)}),
            file=results,
            flush=True,
        )
