"""An evaluator's folder: its settings, its questions, and the hash that freezes them."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import digest
from jumar._project.config import StrictModel
from jumar._project.outputs import write_output
from jumar._proxy.evaluators.questions import (
    Allowance,
    Question,
    Weight,
    problem_in,
    read_questions,
)
from jumar._proxy.evaluators.results import Item
from jumar._tables.groups import grouped
from jumar._text import toml

FORMAT = 1
SETTINGS, PROGRAM, FROZEN = "evaluator.toml", "program.py", "frozen.json"


class Header(StrictModel):
    format: int = FORMAT
    allowance: Allowance = 1024
    system: str = ""
    adaptive: bool = False
    weights: dict[str, Weight] = Field(default_factory=dict)
    pool: dict[str, Annotated[int, Field(ge=0)]] = Field(default_factory=dict)
    """In research: how many of each of the pool's groups to draw."""


class Frozen(BaseModel):
    format: int = FORMAT
    sha256: str
    construction_cost: float | None = None


@dataclass(frozen=True)
class Evaluator:
    questions: tuple[Question, ...]
    """In the order of their ids, with their weights and allowances worked out."""
    system: str = ""
    program: str = ""
    """Its own code, if it uses any."""
    adaptive: bool = False
    """Whether that code chooses each model's questions."""

    @classmethod
    def parse(cls, files: Mapping[str, str], pool: Sequence[Question] = ()) -> "Evaluator":
        """The pool is drawn from in its order, so a larger draw holds the smaller."""
        header = read_header(files)
        questions: dict[str, Question] = {}
        for group, size in header.pool.items():
            if not (members := [question for question in pool if question.group_name == group]):
                raise InputError(f"{SETTINGS}: [pool] names {group!r}, which no pool has.")
            questions |= {question.id: question for question in members[:size]}
        questions |= read_questions(files, {question.id: question for question in pool})
        groups = {question.group_name for question in (*questions.values(), *pool)}
        if unknown := sorted(header.weights.keys() - groups):
            raise InputError(f"{SETTINGS}: [weights] names {unknown[0]!r}, which is no group.")
        settled = (
            question.model_copy(
                update={
                    "weight": question.weight * header.weights.get(question.group_name, 1.0),
                    "allowance": question.allowance or header.allowance,
                }
            )
            for _, question in sorted(questions.items())
        )
        if not (kept := tuple(question for question in settled if question.weight)):
            raise InputError("The evaluator has no question with a weight, in any .jsonl file.")
        used = header.adaptive or any(question.function for question in kept)
        if used and not files.get(PROGRAM):
            raise InputError(f"`adaptive` and the grader `program` need a {PROGRAM}.")
        return cls(kept, header.system, files[PROGRAM] if used else "", header.adaptive)

    @cached_property
    def sha256(self) -> str:
        """Of what it asks and how it grades, so that saving it another way changes nothing."""
        questions = [question.model_dump(exclude_defaults=True) for question in self.questions]
        own = [self.program, self.adaptive] * bool(self.program)
        return digest(json.dumps([self.system, questions, *own], sort_keys=True))

    @property
    def domains(self) -> dict[str, list[Question]]:
        return grouped(self.questions, lambda question: question.domain)

    @property
    def items(self) -> list[Item]:
        """The questions, as results list them."""
        return [
            Item(id=q.id, domain=q.domain, group=q.group_name, weight=q.weight)
            for q in self.questions
        ]

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = f"format = {FORMAT}\nsystem = {toml(self.system)}\n"
        write_output(folder / SETTINGS, (settings + "adaptive = true\n" * self.adaptive).encode())
        if self.program:
            write_output(folder / PROGRAM, self.program.encode())
        write_output(folder / "questions.jsonl", as_lines(self.questions).encode())

    def freeze(self, folder: Path, construction_cost: float | None = None) -> None:
        frozen = Frozen(sha256=self.sha256, construction_cost=construction_cost)
        write_output(folder / FROZEN, f"{frozen.model_dump_json(indent=2)}\n".encode())

    def frozen_in(self, folder: Path) -> Frozen | None:
        if not (file := folder / FROZEN).exists():
            return None
        try:
            frozen = Frozen.model_validate_json(file.read_text("utf-8-sig"))
        except ValueError:
            raise InputError(f"{file} is damaged. Remove it, and freeze again.") from None
        if frozen.format > FORMAT:
            raise InputError(f"{folder} was frozen by a later Jumar. Upgrade Jumar.")
        if frozen.sha256 != self.sha256:
            raise InputError(
                f"{folder} has changed since it was frozen, so its scores would not compare with "
                f"earlier ones. Restore it; or remove its {FROZEN}, and treat it as a new one."
            )
        return frozen


def as_lines(questions: Sequence[Question]) -> str:
    return "".join(f"{q.model_dump_json(exclude_defaults=True)}\n" for q in questions)


def read_header(files: Mapping[str, str]) -> Header:
    try:
        fields = tomllib.loads(files.get(SETTINGS, ""))
        if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise InputError(f"{SETTINGS} is for a later Jumar. Upgrade Jumar.")
        return Header.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{SETTINGS}: {problem_in(error)}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{SETTINGS} is not valid TOML: {error}.") from None


def read_files(place: Path, *suffixes: str) -> dict[str, str]:
    """An evaluator's, and those with these further suffixes. One file of questions will do."""
    if not place.exists() or (place.is_file() and place.suffix.lower() != ".jsonl"):
        raise InputError(f"{place} is no evaluator. Give a folder that has .jsonl files.")
    files = {}
    for file in sorted(place.iterdir()) if place.is_dir() else [place]:
        wanted = file.name in (SETTINGS, PROGRAM) or file.suffix.lower() in (".jsonl", *suffixes)
        if wanted and file.is_file() and not file.name.startswith("."):
            try:
                files[file.name] = file.read_text("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    return files
