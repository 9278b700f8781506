"""What `jumar proxy run` found, as it is stored in `results.json`."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from jumar._kernel.errors import InputError

FORMAT = 1
FILE_NAME = "results.json"
COVERAGE = "question_coverage"
"""The last column of `measured.csv`."""
LEAST_COVERAGE = 0.9
"""Of a domain's weight, for a score. The missing questions could then move it by 0.1 at most."""

Scores = dict[str, dict[str, float | None]]
"""By model, then by domain. None is missing, never zero."""


class Item(BaseModel):
    id: str
    domain: str
    group: str
    weight: float


class Answer(BaseModel):
    model: str
    question: str
    score: float | None
    """On [0, 1]. A wrong or empty answer is 0; None means that it was not completed."""
    missing: str | None = None
    """Why it was not completed."""
    estimated: bool = False
    """Whether an adaptive evaluator gave this score, and did not ask the question."""
    truncated: bool = False
    text: str = ""
    tokens: tuple[int, int] = (0, 0)
    """In and out."""
    cost: float | None = 0.0
    """Dollars for answering; None if the price is unknown."""
    judge_cost: float | None = 0.0


class EvaluatorResults(BaseModel):
    format: int = FORMAT
    evaluator: str
    """Its SHA-256."""
    frozen: bool
    construction_cost: float | None = None
    """Dollars spent on designing it, where Jumar did so."""
    models: list[str]
    questions: list[Item]
    answers: list[Answer]
    """One for each model and question."""

    @classmethod
    def read(cls, path: Path) -> "EvaluatorResults":
        """From the file, or the folder that has it."""
        file = path / FILE_NAME if path.is_dir() else path
        try:
            results = cls.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{file} is not the results of `jumar proxy run`.") from None
        if results.format > FORMAT:
            raise InputError(f"{file} was written by a later Jumar. Upgrade Jumar.")
        return results

    @property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(item.domain for item in self.questions))

    def scores(self) -> Scores:
        """The weighted mean over the completed questions of each domain, if they are enough."""
        items = {item.id: item for item in self.questions}
        done: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        for answer in self.answers:
            if answer.score is not None:
                item = items[answer.question]
                done[answer.model, item.domain].append((item.weight, answer.score))
        whole = {
            d: math.fsum(item.weight for item in self.questions if item.domain == d)
            for d in self.domains
        }
        return {m: {d: _weighted(done[m, d], whole[d]) for d in whole} for m in self.models}

    def coverage(self) -> dict[str, float]:
        """The share of the questions that each model completed."""
        done = [answer.model for answer in self.answers if answer.score is not None]
        return {model: done.count(model) / len(self.questions) for model in self.models}


def concentration(weights: Iterable[float]) -> tuple[float, float]:
    """The effective count of questions, and the share of the heaviest. Zeros if none has weight."""
    given = list(weights)
    if not (total := math.fsum(given)):
        return 0.0, 0.0
    relative = [weight / max(given) for weight in given]
    return math.fsum(relative) ** 2 / math.fsum(r * r for r in relative), max(given) / total


def _weighted(pairs: list[tuple[float, float]], whole: float) -> float | None:
    total = math.fsum(weight for weight, _ in pairs)
    if not total or total / whole < LEAST_COVERAGE - 1e-9:
        return None
    return math.fsum(weight * score for weight, score in pairs) / total
