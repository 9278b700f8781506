from jumar._runs import create
from jumar._runs.budget import (
    DEFAULT_COST,
    DEFAULT_TRIALS,
    budget_of,
    control_limits,
    require_prices,
)
from jumar._runs.create import prepare, take_snapshot
from jumar._runs.folder import RunFolder, find_run, list_runs
from jumar._runs.parts import BUNDLED_AGENTS, make_model, make_routes, model_route, runner_factory
from jumar._runs.run import opened
from jumar._runs.settings import Settings
