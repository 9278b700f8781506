"""The kernel's three Protocols, in memory."""

import random
import threading
from dataclasses import dataclass, replace
from types import SimpleNamespace

from jumar._hosts.process import load
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import AgentFailed, LabError
from jumar._kernel.lab.lab import Lab
from jumar._kernel.ledger.database import Ledger
from jumar._kernel.ledger.records import Started
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._kernel.search.search import Search
from jumar._kernel.task import Objective, Task
from jumar._runs.parts import BUNDLED_AGENTS
from jumar._verdict import labels
from jumar._verdict.judge import PairedJudge
from jumar._verdict.result import result_of


def task(**changes):
    """A task whose one file, `x`, holds a number."""
    return Task(
        **{"public": Objective("score", "max"), "original": {"x": "0"}, "pairs": 20, **changes}
    )


def noisy(sd=1.0):
    """Scores a candidate as its number, plus noise that is independent between candidates."""
    return lambda x, order: x + random.Random(f"{order.files['x']} {order.seed}").gauss(0, sd)


class MemoryMeasure:
    """`score(x, order)` gives a number or an `Outcome`. A file with no number crashes."""

    def __init__(self, score=None, slots=1):
        self.score, self.slots, self.orders = score or noisy(), slots, []

    def verify(self, meter):
        return []

    def explain(self, failure):
        return ""

    def measure(self, order, meter):
        self.orders.append(order)
        self.meter = meter
        try:
            x = float(order.files["x"].split()[0])
        except (KeyError, ValueError):
            return Outcome(status="crashed", reason="not a number")
        found = self.score(x, order)
        return found if isinstance(found, Outcome) else Outcome(score=found)


class InProcessAgent:
    def __init__(self, step, choose=None):
        self._agent = SimpleNamespace(step=step, **({"choose": choose} if choose else {}))
        self._local = threading.local()

    def run(self, entry, serve):
        lab = vars(self._local).setdefault("lab", Lab())
        try:
            return lab._enter(self._agent, entry, serve)
        except (LabError, ZeroDivisionError) as error:
            raise AgentFailed(str(error)) from error


def bundled(name):
    """A fresh copy of a bundled agent's module."""
    return load(BUNDLED_AGENTS / name, f"agent_{name}")


class MemoryModel:
    effort = None

    def __init__(self, reply, cost=0.0, ceiling=None):
        self._reply, self._cost, self._ceiling, self.prompts = reply, cost, ceiling, []

    def ask(self, prompt, meter):
        if prompt.system == labels.SYSTEM:
            raise LabError("This model gives no labels.")
        with meter.call("memory", prompt.text, self._ceiling or self._cost) as bill:
            self.prompts.append(prompt)
            bill.cost, bill.reply = self._cost, self._reply(prompt)
        return bill.reply


def proposing(*texts):
    """An agent that proposes these files in turn, and stops."""

    def step(lab):
        lab.propose(lab.candidate(0), {"x": str(texts[lab.step])})
        if lab.step == len(texts) - 1:
            lab.stop()

    return step


def wander(lab):
    """An agent that takes a random step from the best, and re-measures when in doubt."""
    x = float(lab.best.files["x"])
    lab.settle(lab.propose(lab.best, {"x": str(round(x + lab.random.gauss(0, 1), 6))}))


def parts(measure, agent, model=None):
    after = [labels.Labelling(model)] if model else []
    return loop.Parts(
        measure=measure, proposer=Search(agent, model), judge=PairedJudge(), after=after
    )


@dataclass
class Bench:
    """One run, which can be started, killed and resumed."""

    ledger: Ledger
    parts: loop.Parts
    limits: Limits

    @classmethod
    def of(cls, step, *, measure=None, on=None, model=None, choose=None, seed=0, **limits):
        ledger, limits = Ledger(), Limits(**(limits or {"trials": 100}))
        State.begin(ledger, Started(task=on or task(), limits=limits, seed=seed))
        agent = InProcessAgent(step, choose)
        return cls(ledger, parts(measure or MemoryMeasure(), agent, model), limits)

    def searching(self, **changes):
        """Change its search: the agent, model, scheduler or interventions."""
        self.parts = replace(self.parts, proposer=replace(self.parts.proposer, **changes))
        return self

    def run(self, watch=lambda state, record: None, **limits):
        self.limits = Limits(**limits) if limits else self.limits
        loop.run(State(self.ledger, watch), self.parts, self.limits)
        return result_of(self.state, "memory", sandboxed=True)

    @property
    def state(self):
        return State(self.ledger)


def judged(submission, score, *, seed=0, **changes):
    """The result of a run that submits this file, whatever the search made of it."""
    return Bench.of(
        proposing(submission),
        measure=MemoryMeasure(score),
        on=task(**changes),
        choose=lambda lab: lab.candidate(1),
        seed=seed,
    ).run()
