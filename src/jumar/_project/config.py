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
    """A command that runs after `run`, without the editable files, and prints the metric."""
    hidden: Many[AnyPath] = []
    """Files that only this split's `score` can read, such as labels."""
    timeout: Seconds | None = None
    """For each command, such as "5m". By default ten times the original's time, and at least a
    minute."""
    memory: Bytes | None = None
    """The most resident memory of all a command's processes, such as "4GB". By default, the trials
    that run at once share 90% of the machine's."""


class Public(_Split):
    run: Text
    """The command that runs a candidate, through `sh`."""


class Sealed(_Split):
    run: Text | None = None
    """The command that runs a candidate."""
    files: Many[AnyPath] = []
    """Files that are present only in this split's trials."""
    metric: Metric | None = None
    """The number to read, if it is not the public one."""
    direction: Way | None = None
    """Which way that number is better."""


class BudgetTable(StrictModel):
    trials: Annotated[int, Field(ge=1)] | None = None
    """The most trials in the search."""
    cost: Annotated[float, Field(gt=0)] | None = None
    """The most US dollars for the whole run."""
    time: Seconds | None = None
    """The most time for the whole run, such as "1h30m"."""


class VerdictTable(StrictModel):
    pairs: Annotated[int, Field(ge=3, le=1000)] | None = None
    """The most pairs in the verdict, from 3 to 1,000. By default, as many as are affordable."""
    min_gain: Annotated[float, Field(ge=0)] = 0.0
    """The gain that the whole interval must clear."""


class Anchors(StrictModel):
    uninformative: Annotated[float, Field(allow_inf_nan=True), PlainSerializer(str)] | None = None
    """The score of guessing."""
    optimum: float | None = None
    """The best score that is possible."""
    beatable: bool = False
    """Whether `optimum` is only the best score so far. If not, the audit doubts a score past it."""
    transform: Literal["identity", "log"] = "identity"
    """"log" for a metric such as a perplexity."""


class BenchTable(StrictModel):
    family: Text | None = None
    """A name for its kind of task."""
    pressure: dict[Text, float] = {}
    """Its place on each axis of difficulty, such as `{ depth = 3 }`."""


class TaskModel(StrictModel):
    model: Text | None = None
    """By default, the run's own --model."""
    name: Text | None = None
    """What trials call it, if they are not to know which it is."""
    base_url: BaseUrl | None = None
    """The server that has it."""
    price: Prices | None = None
    """Dollars for a million tokens in, and out."""


class Config(StrictModel):
    goal: str = ""
    """What you want, in words. The agent is told this."""
    edit: Annotated[Many[InnerPath], Field(min_length=1)]
    """The files that may change. A candidate may also create files that match."""
    metric: Metric
    """The name of the number to read from the output."""
    direction: Way
    """"min" or "max"."""
    require: Many[Annotated[str, AfterValidator(_requirement)]] = []
    """Bounds on other numbers, such as "memory_gb < 40" or "trial.seconds <= 1.1x"."""
    track: Many[Annotated[Text, AfterValidator(tracked_name)]] = []
    """Other numbers to record, show to the agent and report."""
    pattern: Annotated[str, AfterValidator(_pattern)] | None = None
    """A regular expression whose group is the metric."""
    metric_file: Annotated[InnerPath, AfterValidator(_metric_file)] | None = None
    """A file to which the command writes the metric."""
    protect: Annotated[Many[Text], BeforeValidator(lambda v: [] if v == [""] else v)] | None = None
    """Parts of the editable files that may not change, such as "train.py:evaluate". By default, the
    evaluation that Jumar finds."""
    context: Many[InnerPath] = []
    """Files that the agent is shown, and cannot change."""
    show: Many[InnerPath] = []
    """Data files whose text the model may read with its tools."""
    probes: Annotated[bool, Field(strict=True)] = True
    """Whether the model may run short commands, such as a profiler."""
    exact: bool = False
    """Whether the number is the objective itself, as a file's size is, and not a sample."""
    aggregate: Aggregate = "mean"
    """How `items` give the metric: "mean", "root_mean" or "sum"."""
    noise: Literal["seeds", "reruns"] = "seeds"
    """"reruns" if scores vary for another reason than seeds, as timings do. Fixed seeds then stay
    fixed."""
    prepare: Text | None = None
    """A command of yours that runs in your folder, with no sandbox, before each new run or
    check."""
    build: Text | None = None
    """A command that runs once for each candidate. It is sandboxed, and not timed."""
    test: Text | None = None
    """The project's own tests, which every candidate must pass."""
    timed: Annotated[bool, Field(strict=True)] = False
    """Whether the metric is the command's time. No `metric` or `direction` is then needed."""
    python: Text | None = None
    """The interpreter. By default the task's own `.venv`, or else the first on your PATH."""
    container: Text | None = None
    """An image, or a Dockerfile, in which to run the commands."""
    ignore: Many[InnerPath] = []
    """Files that trials do not get, such as old checkpoints and logs."""
    share: Many[AnyPath] = []
    """Folders or files, also outside the task, that trials read in place."""
    env: Many[Annotated[Text, AfterValidator(variable_name)]] = []
    """The names of the variables that trials get from your environment."""
    conceal: Many[Annotated[Text, AfterValidator(_package)]] = []
    """Installed packages that neither trials nor the agent may import, such as the one that your
    data came from."""
    network: bool = False
    """Whether commands may use the network."""
    gpus: Annotated[int, Field(ge=0)] = 0
    """How many GPUs each trial gets."""
    exclusive: bool | None = None
    """Whether a trial has the machine to itself. By default it does if it measures a speed."""
    models: Many[Annotated[TaskModel, BeforeValidator(_model_table)]] = []
    """The language models that trials may call."""
    public: Public
    """The split on which the search is scored."""
    sealed: Sealed | None = None
    """The split that only the verdict uses. It takes what it leaves out from `[public]`, but for
    `hidden`."""
    transfer: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")], Sealed] = {}
    """Further settings, each of which gets its own verdict. They have the keys of `[sealed]`."""
    budget: BudgetTable = BudgetTable()
    """The limits of a run."""
    verdict: VerdictTable = VerdictTable()
    """How the submission is judged."""
    anchors: Anchors = Anchors()
    """The ends of the metric's scale, for `bench` and `evolve`."""
    bench: BenchTable = BenchTable()
    """How `bench` groups this task."""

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
