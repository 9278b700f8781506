"""Inspect tasks whose scores are set by their targets."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, includes, mean, scorer
from inspect_ai.solver import solver

# A letter for each epoch. E raises an error.
GRADES = {"007": "CC", "a,b": "CI", "x[1]*": "PN", "x1y": "II", "it's $a:b": "CE", "lost": "EE"}


@solver
def fragile():
    async def solve(state, generate):
        if state.target.text[state.epoch - 1] == "E":
            raise RuntimeError("planned")
        return state

    return solve


@solver
def answer():
    async def solve(state, generate):
        state.output.completion = "output from a script"
        return state

    return solve


@scorer(metrics=[accuracy()])
def grade():
    async def score(state, target):
        return Score(value=target.text[state.epoch - 1])

    return score


@scorer(metrics={"short": [mean()], "even": [mean()]})
def facts():
    async def score(state, target):
        return Score(value={"short": len(target.text) < 5, "even": state.sample_id % 2 / 4})

    return score


@task
def graded():
    samples = [Sample("?", target=target, id=id) for id, target in GRADES.items()]
    return Task(samples, solver=fragile(), scorer=grade(), epochs=2, fail_on_error=False)


@task
def twice():
    samples = [Sample("?", target=target) for target in ("output", "no", "from")]
    return Task(samples, solver=answer(), scorer=[includes(), facts()])
