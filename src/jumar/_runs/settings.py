"""How a run is carried out, as opposed to what its task is. Stored with the run for `resume`."""

import shlex
from dataclasses import dataclass
from importlib.metadata import version
from platform import platform, python_version
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from jumar._kernel.budget import Limits
from jumar._kernel.conversation import Effort
from jumar._kernel.errors import InputError
from jumar._project.config import (
    BaseUrl,
    BudgetTable,
    Config,
    Prices,
    StrictModel,
    Text,
    variable_name,
)
from jumar._project.file_roles import Layout
from jumar._secrets.commands import lift

T = TypeVar("T", bound=StrictModel)
P = TypeVar("P", bound="StoredSetup")


class OtherModel(StrictModel):
    model: str
    base_url: BaseUrl | None = None
    price: Prices | None = None
    effort: Effort | None = None


class Settings(StrictModel):
    agent: str | None = None
    agent_command: Annotated[Text, AfterValidator(lambda line: lift(line))] | None = None
    agent_env: list[Annotated[Text, AfterValidator(variable_name)]] = Field(default_factory=list)
    agent_path: list[str] = Field(default_factory=list)
    control: str | None = None
    approve: bool = False
    model: str | None = None
    base_url: BaseUrl | None = None
    price: Prices | None = None
    effort: Effort | None = None
    other_models: list[OtherModel] = Field(default_factory=list)
    """Those after the first `--model`."""
    fresh: bool = False
    trim: bool = False
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    ray: Text | None = None
    overlap: bool = True
    sandbox: bool = True

    def for_each_model(self) -> list["Settings"]:
        others = (self.model_copy(update=dict(other)) for other in self.other_models)
        return [one.model_copy(update={"other_models": []}) for one in (self, *others)]


class StoredSetup(StrictModel):
    """What every ledger's `Started.setup` has. This and its subclasses are stored formats."""

    model_config = ConfigDict(extra="ignore")

    kind: str = "run"
    version: str = Field(default_factory=lambda: version("jumar"))
    platform: str = Field(default_factory=lambda: f"Python {python_version()} on {platform()}")
    settings: Settings
    sealed_hashes: list[str]


class Setup(StoredSetup):
    config: Config
    layout: Layout
    model_urls: tuple[str, ...] = ()
    """Of the task's `models`: they may have come from variables that `resume` does not have."""
    variables: str = ""
    """A hash of the values of the task's `env`, less its secrets."""
    image: str = ""
    """The digest of the task's `container`."""
    by_function: bool = False
    """Whether the evaluator is a Python function of the caller's."""
    by_guest: bool = False
    """Whether the agent is the caller itself."""


def settings_from(prefix: str = "", /, **flags: Any) -> Settings:
    flags = _paired(flags)
    settings = from_flags(Settings, {**flags, "ray": flags.get("ray") or None}, prefix)
    if settings.effort and not settings.model:
        raise InputError(f"--{prefix}effort is for a model. Name one with --model.")
    if settings.agent_command and settings.agent:
        raise InputError("Give --agent or --agent-command, not both.")
    if (settings.agent_env or settings.agent_path) and not settings.agent_command:
        raise InputError("--agent-env and --agent-path are for an --agent-command.")
    return settings


def _paired(flags: dict[str, Any]) -> dict[str, Any]:
    """With several models, a flag that is given once holds for all. Else they pair in order."""

    def several(value: Any) -> list[Any]:
        plain = not isinstance(value, list | tuple) or any(
            isinstance(v, int | float) for v in value
        )
        return [value] if plain else [one or None for one in value] or [None]

    given = {name: several(flags.get(name)) for name in OtherModel.model_fields}
    size = len(given["model"])
    for name, values in given.items():
        if len(values) not in (1, size):
            flag = name.replace("_", "-")
            raise InputError(f"Give --{flag} once, or once for each --model; '' is its default.")
    first, *others = ({k: v[at % len(v)] for k, v in given.items()} for at in range(size))
    return (
        flags
        | first
        | ({"other_models": [from_flags(OtherModel, o) for o in others]} if others else {})
    )


@dataclass(frozen=True)
class Placement:
    """Where one invocation's trials run, if not where the run's first did."""

    workers: int | None = None
    ray: str | None = None
    """Empty for this machine."""

    def applied_to(self, setup: P) -> P:
        was = setup.settings
        ray = was.ray if self.ray is None else self.ray
        settings = settings_from(**dict(was, workers=self.workers or was.workers, ray=ray))
        return setup.model_copy(update={"settings": settings})


def command_line(words: list[str], flags: dict[str, Any]) -> str:
    """The command that gives these flags their values."""
    words, flags = ["jumar", *words], dict(flags)
    if others := flags.pop("other_models", None):
        for name in OtherModel.model_fields:
            values = [flags[name], *(getattr(other, name) for other in others)]
            flags[name] = [value or "" for value in values] if any(values) else None
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if name in ("overlap", "sandbox"):
            words += [f"--no-{flag}"] * (not value)
        elif isinstance(value, bool):
            words += [f"--{flag}"] * value
        elif value is not None:
            for one in value if isinstance(value, list) else [value]:
                text = ",".join(map(str, one)) if isinstance(one, tuple) else str(one)
                words += [f"--{flag}", text]
    return shlex.join(words)


def limits_from(old: Limits, prefix: str = "", /, **flags: Any) -> Limits:
    given = from_flags(BudgetTable, flags, prefix)
    return Limits(given.trials or old.trials, given.cost or old.cost, given.time or old.time)


def from_flags(table: type[T], flags: dict[str, Any], prefix: str = "") -> T:
    try:
        return table.model_validate({k: v for k, v in flags.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise InputError(
            f"--{prefix}{flag}: {problem['msg'].removeprefix('Value error, ')}."
        ) from None
