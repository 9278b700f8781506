"""How a run is carried out, as opposed to what its task is. Stored with the run for `resume`."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.protocols import Effort
from jumar._project.config import BudgetTable, Config, Prices, Table
from jumar._project.layout import Layout

T = TypeVar("T", bound=Table)


class Settings(Table):
    agent: str | None = None
    control: str | None = None
    approve: bool = False
    model: str | None = None
    base_url: str | None = None
    price: Prices | None = None
    effort: Effort | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    sandbox: bool = True


class Setup(Table):
    """The ledger's `Started.setup`, and so part of the stored format."""

    version: str
    platform: str = ""
    config: Config
    layout: Layout
    settings: Settings
    sealed_hashes: list[str]
    model_urls: tuple[str, ...] = ()
    """Of the task's `models`: they may have come from variables that `resume` does not have."""


def settings_from(**flags: Any) -> Settings:
    settings = _from_flags(Settings, flags)
    if settings.effort and not settings.model:
        raise InputError("--effort is for a model. Name one with --model.")
    return settings


def limits_from(old: Limits, **flags: Any) -> Limits:
    given = _from_flags(BudgetTable, flags)
    return Limits(given.trials or old.trials, given.cost or old.cost, given.time or old.time)


def _from_flags(table: type[T], flags: dict[str, Any]) -> T:
    try:
        return table.model_validate({k: v for k, v in flags.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag}: {problem['msg'].removeprefix('Value error, ')}.") from None
