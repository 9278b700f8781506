"""One question of an evaluator, and reading them from JSON lines."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, ValidationError, model_validator

from jumar._kernel.errors import InputError
from jumar._project.config import StrictModel, Text

Allowance = Annotated[int, Field(ge=1, le=1_000_000)]
Weight = Annotated[float, Field(ge=0, le=1e9)]
Verbatim = Annotated[str, StringConstraints(pattern=r"\S")]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]{0,99}$")]
_OWN = {"also": "exact", "tolerance": "numeric", "tests": "code", "rubric": "judge"}
_OWN |= dict.fromkeys(("function", "replies", "data"), "program")


class Question(StrictModel, coerce_numbers_to_str=True):
    id: Text
    domain: Text
    grader: Literal["exact", "numeric", "code", "judge", "program"]
    prompt: Verbatim
    key: str
    group: Text | None = None
    weight: Weight = 1.0
    allowance: Allowance | None = None
    also: tuple[str, ...] = ()
    tolerance: Weight = 0.0
    tests: tuple[Verbatim, ...] = ()
    rubric: str = ""
    turns: Annotated[int, Field(ge=1, le=100)] = 1
    """The most replies that a model may give."""
    files: dict[FileName, str] = Field(default_factory=dict)
    """What its working folder starts with."""
    function: str = ""
    replies: tuple[str, ...] = ()
    """What a model that is right would say before its key."""
    data: JsonValue = None

    @model_validator(mode="after")
    def _fits_its_grader(self) -> Self:
        for field, grader in _OWN.items():
            if getattr(self, field) and self.grader != grader:
                raise ValueError(f"`{field}` is for the grader `{grader}`")
            needed = field in ("tests", "rubric", "function") and self.grader == grader
            if needed and not getattr(self, field):
                raise ValueError(f"the grader `{grader}` needs `{field}`")
        if self.turns <= len(self.replies) or (
            self.files and self.turns == 1 and not self.function
        ):
            raise ValueError("it has too few `turns` for its `replies` or `files`")
        return self

    @property
    def group_name(self) -> str:
        """Its group; by default, its domain."""
        return self.group or self.domain

    @property
    def gist(self) -> str:
        """Equal for two questions that differ only in case, spacing or a sentence's punctuation."""
        return " ".join(re.sub(r"[.,;:!?]+(?=\s|$)", " ", self.prompt.casefold()).split())


def read_questions(files: Mapping[str, str], pool: Mapping[str, Question]) -> dict[str, Question]:
    """By id. A line with the id of one in the `pool` takes what it does not say from that one."""
    questions: dict[str, Question] = {}
    spelt: dict[str, str] = {}
    for where, fields in _lines(files):
        known = pool.get(str(fields.get("id")))
        try:
            question = Question.model_validate({**(dict(known) if known else {}), **fields})
        except ValidationError as error:
            raise InputError(f"{where}: {problem_in(error)}") from None
        if question.id in questions:
            raise InputError(f"{where}: another question has the id {question.id!r}. Rename one.")
        for name in (question.domain, question.group_name):
            plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (other := spelt.setdefault(plain, name)) != name:
                raise InputError(f"{where}: {name!r} is {other!r} elsewhere. Spell them alike.")
        questions[question.id] = question
    return questions


def problem_in(error: ValidationError) -> str:
    problems = error.errors()  # a misspelt field is also a missing one; the first is the cause
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"there is no field `{field}`."
    return f"`{field}`: " * bool(field) + f"{problem['msg'].removeprefix('Value error, ')}."


def _lines(files: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in sorted(name for name in files if name.lower().endswith(".jsonl")):
        for number, line in enumerate(files[name].split("\n"), 1):
            if not line.strip():
                continue
            where, mend = f"{name}, line {number}", "Write each question as one JSON object a line."
            try:
                fields = json.loads(line)
                json.dumps(fields, ensure_ascii=False).encode()
            except (ValueError, RecursionError) as error:
                raise InputError(f"{where}: {getattr(error, 'msg', error)}. {mend}") from None
            if not isinstance(fields, dict):
                raise InputError(f"{where}: {mend}")
            yield where, fields
