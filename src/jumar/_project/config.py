"""`jumar.toml`: its keys, and one clear message for each way of getting them wrong."""

import difflib
import os
import posixpath
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from jumar._kernel.errors import InputError
from jumar._kernel.requirements import Requirement, tracked_name
from jumar._kernel.task import ALL_BENCHMARKS, Aggregate, Direction
from jumar._kernel.usage import SECONDS, USAGE, names_speed
from jumar._kernel.yardstick.label import words_of
from jumar._project import units
from jumar._secrets.commands import held_for, lift_table, secrets_in_table
from jumar._secrets.text import Secrets, blank, holds_secret, keys_in, names_secret

FILE_NAME = "jumar.toml"
FOLDER = ".jumar"
"""Beside the task's file, for its runs."""
MAX_CONFIG_BYTES = 1_000_000
_MISSING = {
    "edit": 'Name the files that may change: edit = ["train.py"], or --edit train.py.',
    "metric": 'Name the number that the command prints: metric = "loss", or --metric loss. '
    "To lower the command's time instead: timed = true, or --timed.",
    "direction": 'Say which is better: direction = "min" or "max", or --minimize or --maximize.',
    "public": 'Give the command that measures a candidate: run = "python train.py" under [public], '
    'or --eval "python train.py".',
}
_BENCHMARKS = re.compile(
    r"\b(?:hyperfine|pyperf)\b|\bpytest\b.*bench|\bcargo (?:\+\S+ )?bench\b|\bgo test\b.*-bench"
)
_DIRECTIONS = {"minimize": "min", "minimise": "min", "maximize": "max", "maximise": "max"}

T = TypeVar("T")


def _any_path(text: str) -> str:
    return posixpath.normpath(text.replace("\\", "/"))


def _inner_path(text: str) -> str:
    path = _any_path(text)
    if path.startswith(("/", "~")) or path.split("/")[0] == "..":
        raise ValueError(f"{text!r} must be a path inside the task's folder, relative to it")
    return "**" if path == "." else path


def variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text):
        raise ValueError("give only a variable's name; its value is taken from your environment")
    return text


def _package(text: str) -> str:
    if not text.isidentifier():
        raise ValueError("give the name under which a top-level package is imported")
    return text


def _model_table(value: object) -> object:
    return {"model": value} if isinstance(value, str) else value


def _two_prices(value: object) -> object:
    if isinstance(value, str) and len(value := value.replace("$", "").split(",")) != 2:
        raise ValueError("give two numbers, IN,OUT, in dollars per million tokens, such as 3,15")
    return value


def _base_url(text: str) -> str:
    if re.search(r"://[^/]*@", text) or keys_in(text):
        raise ValueError(
            "give the address alone, with no password in it. A key goes in JUMAR_API_KEY"
        )
    return text


def _metric(name: str) -> str:
    if name in USAGE and name != SECONDS:
        raise ValueError(
            f"{name} can be bounded in `require`, but the metric must be printed. To lower the "
            "command's time: timed = true"
        )
    return name


def runs_benchmarks(command: str) -> bool:
    return bool(_BENCHMARKS.search(command))


def _pattern(text: str) -> str:
    try:
        groups = re.compile(text).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if groups != 1:
        raise ValueError(
            r"put one group in brackets around the number, as in 'val loss (\S+)'. Write any "
            "other group as (?:...)"
        )
    return text


def _metric_file(path: str) -> str:
    if not path.rpartition("/")[2].strip("*"):
        raise ValueError("name a file, such as out/metrics.json or logs/*/metrics.csv")
    return path


def _requirement(text: str) -> str:
    Requirement.parse(text)
    return text


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Many = Annotated[
    list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
Metric = Annotated[Text, AfterValidator(_metric)]
InnerPath = Annotated[Text, AfterValidator(_inner_path)]
AnyPath = Annotated[Text, AfterValidator(_any_path)]
BaseUrl = Annotated[Text, AfterValidator(_base_url)]
Seconds = Annotated[float, BeforeValidator(units.seconds), PlainSerializer(lambda s: f"{s:f}s")]
Bytes = Annotated[int, BeforeValidator(units.size), PlainSerializer(lambda b: f"{b / 1024:f}KB")]
Rate = Annotated[float, Field(ge=0)]
Prices = Annotated[tuple[Rate, Rate], BeforeValidator(_two_prices)]
Way = Annotated[
    Direction, BeforeValidator(lambda text: _DIRECTIONS.get(str(text).lower(), str(text).lower()))
]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class _Split(StrictModel):
    score: Text | None = None
    hidden: Many[AnyPath] = []
    timeout: Seconds | None = None
    memory: Bytes | None = None


class Public(_Split):
    run: Text


class Sealed(_Split):
    run: Text | None = None
    files: Many[AnyPath] = []
    metric: Metric | None = None
    direction: Way | None = None


class BudgetTable(StrictModel):
    trials: Annotated[int, Field(ge=1)] | None = None
    cost: Annotated[float, Field(gt=0)] | None = None
    time: Seconds | None = None


class VerdictTable(StrictModel):
    pairs: Annotated[int, Field(ge=3, le=1000)] | None = None
    min_gain: Annotated[float, Field(ge=0)] = 0.0


class Anchors(StrictModel):
    uninformative: Annotated[float, Field(allow_inf_nan=True), PlainSerializer(str)] | None = None
    optimum: float | None = None
    transform: Literal["identity", "log"] = "identity"


class BenchTable(StrictModel):
    family: Text | None = None
    pressure: dict[Text, float] = {}


class TaskModel(StrictModel):
    model: Text | None = None
    """By default, the run's own --model."""
    name: Text | None = None
    """What trials call it, if they are not to know which it is."""
    base_url: BaseUrl | None = None
    price: Prices | None = None


class Config(StrictModel):
    goal: str = ""
    edit: Annotated[Many[InnerPath], Field(min_length=1)]
    metric: Metric
    direction: Way
    require: Many[Annotated[str, AfterValidator(_requirement)]] = []
    track: Many[Annotated[Text, AfterValidator(tracked_name)]] = []
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    metric_file: Annotated[InnerPath, AfterValidator(_metric_file)] | None = None
    protect: Annotated[Many[Text], BeforeValidator(lambda v: [] if v == [""] else v)] | None = None
    context: Many[InnerPath] = []
    show: Many[InnerPath] = []
    probes: Annotated[bool, Field(strict=True)] = True
    exact: bool = False
    aggregate: Aggregate = "mean"
    noise: Literal["seeds", "reruns"] = "seeds"
    prepare: Text | None = None
    build: Text | None = None
    test: Text | None = None
    timed: Annotated[bool, Field(strict=True)] = False
    python: Text | None = None
    container: Text | None = None
    ignore: Many[InnerPath] = []
    share: Many[AnyPath] = []
    env: Many[Annotated[Text, AfterValidator(variable_name)]] = []
    conceal: Many[Annotated[Text, AfterValidator(_package)]] = []
    network: bool = False
    gpus: Annotated[int, Field(ge=0)] = 0
    exclusive: bool | None = None
    models: Many[Annotated[TaskModel, BeforeValidator(_model_table)]] = []
    public: Public
    sealed: Sealed | None = None
    transfer: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")], Sealed] = {}
    budget: BudgetTable = BudgetTable()
    verdict: VerdictTable = VerdictTable()
    anchors: Anchors = Anchors()
    bench: BenchTable = BenchTable()

    @model_validator(mode="before")
    @classmethod
    def _without_secrets(cls, data: Any, info: ValidationInfo) -> Any:
        """A task is stored and reported, so it never holds one. The context is its folder."""
        if not isinstance(data, dict):
            return data
        if isinstance(goal := data.get("goal"), str):
            known = Secrets(secrets_in_table({**data, "goal": ""}))
            passed = {name: value for name, value in os.environ.items() if name in _env(data)}
            known.add_variables({n: v for n, v in passed.items() if holds_secret(n, v)})
            data = {**data, "goal": blank(known.blank(goal))}
        return lift_table(data, info.context)

    @model_validator(mode="before")
    @classmethod
    def _with_the_clock(cls, data: Any) -> Any:
        """`timed` stands for a metric, a direction and a kind of noise."""
        if not isinstance(data, dict) or not (
            data.get("timed") is True or data.get("metric") == SECONDS
        ):
            return data
        if not names_speed(metric := str(data.get("metric", SECONDS)), "min"):
            raise ValueError(
                f"`timed` makes the command's time the metric, so it cannot also be {metric}. To "
                f"keep an eye on that number, name it in `track` or `require`"
            )
        if str(data.get("direction")).lower().startswith("max") or data.get("exact") is True:
            raise ValueError(
                "`timed` lowers a time, which varies: leave out `direction` and `exact`"
            )
        return {"noise": "reruns", "direction": "min", **data, "timed": True, "metric": SECONDS}

    @model_validator(mode="before")
    @classmethod
    def _with_implied_metric(cls, data: Any) -> Any:
        """A pattern needs no name, and a benchmark tool's times need no direction either."""
        if not isinstance(data, dict) or data.get("timed"):
            return data
        if isinstance(pattern := data.get("pattern"), str):
            words, beside = words_of(pattern)
            return {"metric": words if beside else "metric", **data}
        public = data.get("public")
        if isinstance(public, dict) and runs_benchmarks(str(public.get("run"))):
            data = {"metric": ALL_BENCHMARKS, **data}
            if not public.get("score"):
                data = {"direction": "min", "noise": "reruns", **data}
        return {"direction": "min", **data} if data.get("metric") == ALL_BENCHMARKS else data

    @model_validator(mode="after")
    def _with_one_environment(self) -> Self:
        if self.container and (self.python or self.conceal):
            raise ValueError(
                "`python` and `conceal` are about this machine's packages, and with `container` "
                "commands have only the image's. Leave them out"
            )
        return self

    @property
    def measures_speed(self) -> bool:
        """By the metric's name, or by the tool that gives it."""
        tool = runs_benchmarks(self.public.run) and self.direction == "min"
        return not self.exact and bool(tool or names_speed(self.metric, self.direction))

    @property
    def left_out(self) -> list[str]:
        """Of every workspace. An old metric file must never pass for a trial's result."""
        return [*self.ignore, *filter(None, [self.metric_file])]

    def split(self, name: str) -> Public:
        """A split's commands and limits. The sealed one inherits all but `hidden`."""
        if name == "public" or self.sealed is None:
            return self.public
        own = {key: getattr(self.sealed, key) for key in Public.model_fields}
        return self.public.model_copy(update={k: v for k, v in own.items() if v is not None})

    def in_setting(self, name: str) -> "Config":
        """The task with a transfer as its sealed split. That inherits what it leaves out."""
        own = {key: value for key, value in self.transfer[name] if value not in (None, [])}
        sealed = (self.sealed or Sealed()).model_copy(update=own)
        return self.model_copy(update={"sealed": sealed, "transfer": {}})

    @property
    def transfer_files(self) -> list[str]:
        return [glob for one in self.transfer.values() for glob in (*one.files, *one.hidden)]

    @property
    def secrets(self) -> list[str]:
        """The variables in `env` that hold a secret, by their names or their values."""
        return [
            name
            for name in self.env
            if names_secret(name) or holds_secret(name, os.environ.get(name, ""))
        ]

    def known_secrets(self) -> Secrets:
        """Those that its `env` passes on, and that its commands had in them."""
        metrics = [self.metric, *self.track]
        metrics += [Requirement.parse(text).metric for text in self.require]
        known = Secrets(spared=[*metrics, (self.sealed and self.sealed.metric) or ""])
        lines = [line for one in self.transfer.values() for line in (one.run, one.score)]
        lines += [self.prepare, *self.commands]
        known.add(value for line in lines for value in held_for(line or ""))
        known.add_variables({name: os.environ[name] for name in self.env if name in os.environ})
        return known

    @property
    def commands(self) -> list[str]:
        splits = (self.split("public"), self.split("sealed"))
        lines = [self.build, *(line for split in splits for line in (split.run, split.score))]
        return [line for line in (*lines, self.test) if line]


_TABLES: dict[str, type[StrictModel]] = {
    "": Config,
    "public": Public,
    "sealed": Sealed,
    "budget": BudgetTable,
    "verdict": VerdictTable,
    "anchors": Anchors,
    "bench": BenchTable,
    "models": TaskModel,
}


def _env(data: dict[str, Any]) -> Sequence[object]:
    return data["env"] if isinstance(data.get("env"), list | tuple) else [data.get("env")]


def locate(task: Path) -> tuple[Path, Path]:
    """The task's folder and its file, given either."""
    if not task.exists():
        raise InputError(f"There is no {task}. Give the task's folder, or its {FILE_NAME}.")
    if task.is_dir():
        return task.resolve(), task.resolve() / FILE_NAME
    if task.suffix != ".toml":
        raise InputError(f"{task} is not a task. Give its folder, with --edit {task.name}.")
    return task.parent.resolve(), task.parent.resolve() / task.name


def load(file: Path, flags: Mapping[str, Any], *, needs_edit: bool = True) -> Config:
    """Read `file` if it is there. `flags`, by dotted key, override it where they are not None.

    An `edit` that is neither given nor needed is left empty, for the caller to fill.
    """
    given = {key: value for key, value in flags.items() if value is not None}
    if not file.exists() and not given.keys() & {"edit", "public.run", "metric", "timed"}:
        raise InputError(
            f"There is no {FILE_NAME} in {file.parent}. Write one, or give the task as flags:\n"
            '  jumar run --edit train.py --eval "python train.py" --metric loss --minimize'
        )
    data = _read(file) if file.exists() else {}
    if given.get("timed"):  # a flag replaces the file's metric, and what goes with that
        data = {k: v for k, v in data.items() if k not in ("metric", "direction", "exact")}
    elif "metric" in given:
        data.pop("timed", None)
    for dotted, value in given.items():
        table, _, key = dotted.rpartition(".")
        target = data.setdefault(table, {}) if table else data
        if isinstance(target, dict):
            target[key] = value
    try:
        if not needs_edit and "edit" not in data:
            config = Config.model_validate({**data, "edit": "."}, context=file.parent)
            return config.model_copy(update={"edit": []})
        return Config.model_validate(data, context=file.parent)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key is also a missing one; the misspelling is the cause.
        problems = [p for p in problems if p["type"] == "extra_forbidden"] or problems
        said = "\n".join(_explain(p, file.name, given) for p in problems)
        raise InputError(blank(Secrets(secrets_in_table(data)).blank(said))) from None


def _read(file: Path) -> dict[str, Any]:
    if (size := file.stat().st_size) > MAX_CONFIG_BYTES:
        raise InputError(
            f"{file.name} has {size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}. "
            "Name files by globs, and put long text in a `context` file."
        )
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else ""
        if re.search("[\u2018\u2019\u201c\u201d]", line):
            mend = 'Replace the curly quotes with straight ones (").'
        elif "\\" in line:
            mend = "Write paths with /, or put text that has a backslash in 'single quotes'."
        elif re.search(r"[^\x00-\x7f]", line):
            mend = "The line has a character outside ASCII, perhaps an invisible one."
        else:
            mend = 'Write each key once, as key = "text", with text and durations in quotes.'
        safe = blank(Secrets(secrets_in_table(re.sub("[\"']", " ", line))).blank(line))
        shown = f"\n  {safe.strip()}" if line else ""
        raise InputError(f"{file.name} is not valid TOML: {error}.{shown}\n{mend}") from None


def _explain(problem: ErrorDetails, file: str, flags: Mapping[str, Any]) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    dotted = ".".join(place)
    if problem["type"] == "missing":
        name = "public.run" if dotted == "public" else dotted
        return f"The task has no `{name}`. {_MISSING.get(place[0], '')}".strip()
    if problem["type"] == "extra_forbidden":
        return f"{file}: unknown key `{dotted}`. {_suggestion(place)}"
    message = problem["msg"].removeprefix("Value error, ")
    if not place:
        return f"{message}."
    if problem["type"] == "model_type":
        message = f"this must be a table, under a line [{dotted}]"
    elif problem["type"] != "value_error":
        message = f"{message}, not {problem['input']!r}"
    return f"--{place[-1]}: {message}." if dotted in flags else f"{file}: `{dotted}`: {message}."


def _suggestion(place: list[str]) -> str:
    table, key = ".".join(place[:-1]), place[-1]
    for name, other in _TABLES.items():
        if key in other.model_fields:
            return f"It belongs {f'under [{name}]' if name else 'at the top, above any [table]'}."
    known = list(_TABLES.get(table, Config).model_fields)
    close = difflib.get_close_matches(key.lower(), known, 1)
    return f"Did you mean `{close[0]}`?" if close else f"The keys here are: {', '.join(known)}."
