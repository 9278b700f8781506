"""A run's budget: its defaults, and the prices without which a cap on cost cannot be kept."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from jumar._hosts.coding.presets import preset_for
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._models.client import Route
from jumar._models.prices import FlatPrice, require_price
from jumar._project.config import Config
from jumar._runs.parts import make_routes, model_route
from jumar._runs.settings import Settings
from jumar._text import dollars

DEFAULT_TRIALS, DEFAULT_COST = 30, 2.0


def require_prices(
    settings: Settings, tasks: Iterable[Config], limits: Limits, urls: Sequence[str] = ()
) -> None:
    """Sends nothing; but refuses a missing key, or a cap on cost that could not be kept."""
    for route in _routes(settings, tasks, urls):
        if limits.cost is not None:
            require_price(route.address, route.price)
    command = settings.agent_command
    if limits.cost is not None and command and not preset_for(command).takes_a_limit:
        raise InputError(
            "This command cannot be given a limit, so a cap on cost cannot be kept. Cap the run "
            "with --trials or --time instead."
        )


def _routes(settings: Settings, tasks: Iterable[Config], urls: Sequence[str] = ()) -> list[Route]:
    own = filter(None, map(model_route, settings.for_each_model()))
    return [*own, *(route for task in tasks for route in make_routes(task, settings, urls))]


def budget_of(config: Config, settings: Settings) -> tuple[Limits, str | None]:
    """The budget, with a notice if a default is in it. Also checks the model's key and price."""
    given = Limits(**dict(config.budget))
    require_prices(settings, [config], given)
    priced = [route.price is not None for route in _routes(settings, [config])]
    priced += [preset_for(settings.agent_command).takes_a_limit] if settings.agent_command else []
    cost = DEFAULT_COST if priced and all(priced) else None
    if given == Limits():
        return Limits(trials=DEFAULT_TRIALS, cost=cost), (
            f"No budget was given, so the default is used: {DEFAULT_TRIALS} trials"
            f"{f' and {dollars(cost)}' if cost else ''}. Set one with --trials, --cost or --time."
        )
    if settings.agent_command and cost and given.cost is None:  # it may spend without a trial
        return replace(given, cost=cost), (
            f"A coding agent's cost needs a cap, so the default is used: {dollars(cost)}. Set one "
            "with --cost."
        )
    if only_cost(given) and not spends(settings, [config]):
        return replace(given, trials=DEFAULT_TRIALS), (
            "Nothing in this run costs money, so --cost cannot end it, and the default is used: "
            f"{DEFAULT_TRIALS} trials. Set another with --trials or --time."
        )
    return given, None


def control_limits(limits: Limits, settings: Settings, config: Config, trials_used: int) -> Limits:
    """The run's own budget. If that could not end the control, also as many trials as the run
    used, and at least the default."""
    control = settings.model_copy(update={"agent": settings.control, "agent_command": None})
    if only_cost(limits) and not spends(control, [config]):
        return replace(limits, trials=max(trials_used, DEFAULT_TRIALS))
    return limits


def only_cost(limits: Limits) -> bool:
    return limits.trials is None and limits.time is None


def spends(settings: Settings, tasks: Iterable[Config] = ()) -> bool:
    """Whether the agent, or the trials of these tasks, can use up a cap on cost."""
    unused = len(settings.for_each_model()) * bool(settings.model and settings.agent == "tuner")
    prices = [route.price for route in _routes(settings, tasks)[unused:]]
    return bool(settings.agent_command) or any(price != FlatPrice(0, 0) for price in prices)
