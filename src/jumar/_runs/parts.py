"""Gives the kernel its parts: the task's files, the sandbox, the agent and the model."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from jumar._hosts.access import AgentHostFactory
from jumar._hosts.coding.agent import MOST_IDLE, CodingAgent
from jumar._hosts.coding.presets import preset_for
from jumar._hosts.coding.workspace import CodingWorkspaces, require_program
from jumar._hosts.guest import Guest, OneAtATime
from jumar._kernel.errors import InputError
from jumar._kernel.protocols import Model
from jumar._kernel.search.overlap import OverlappingScheduler
from jumar._kernel.search.scheduler import Scheduler
from jumar._kernel.search.search import Search
from jumar._kernel.task import Task
from jumar._models.address import Address, Named, same_url
from jumar._models.asking import AskedModel, SeveralModels
from jumar._models.client import Route
from jumar._models.gateway.server import Gateway
from jumar._models.prices import find_price
from jumar._project.config import Config
from jumar._project.snapshot import Snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.settings import OtherModel, Settings, Setup
from jumar._sandbox.container.runner import ContainerRunner
from jumar._sandbox.runner import RunnerFactory, SandboxedRunner, UnconfinedRunner
from jumar._sandbox.toolchain import find_python
from jumar._trials.environment import TrialEnvironment
from jumar._trials.measure import LocalMeasure, TaskMeasure
from jumar._trials.slots import MOST_DEFAULT_SLOTS, Slots, is_timed, plan_slots

if TYPE_CHECKING:
    from jumar._cluster.pool import Pool

BUNDLED_AGENTS = Path(__file__).resolve().parents[1] / "_agents"


P = TypeVar("P", Settings, OtherModel)


def runner_factory(sandbox: bool) -> RunnerFactory:
    return SandboxedRunner if sandbox else UnconfinedRunner


def _agents_runner(settings: Settings, config: Config) -> RunnerFactory:
    """Where only a container can confine, a bundled agent goes without: it is Jumar's own code."""
    if not (config.container and settings.sandbox):
        return runner_factory(settings.sandbox)
    with closing(SandboxedRunner()) as runner:
        if not (problem := runner.support.problem):
            return SandboxedRunner
    if settings.agent_command or (settings.agent and settings.agent not in _bundled_agents()):
        raise InputError(
            f"Trials have their container, but this system cannot confine your agent: {problem}. "
            "Use a bundled agent, or give --no-sandbox."
        )
    return UnconfinedRunner


def _bundled_agents() -> list[str]:
    return sorted(file.parent.name for file in BUNDLED_AGENTS.glob("*/agent.py"))


def find_agent(name: str, settings: Settings) -> Path:
    """A bundled agent by its name, or the user's by its folder."""
    bundled = _bundled_agents()
    if name in bundled:
        if name != "tuner" and not settings.model:
            raise InputError(f"`{name}` asks a model. Name one with --model, or use `tuner`.")
        return BUNDLED_AGENTS / name
    folder = Path(name).expanduser()
    folder = folder.parent if folder.name == "agent.py" else folder
    if not (folder / "agent.py").is_file():
        raise InputError(
            f"There is no agent {name!r}. Use {', '.join(bundled)}, or a folder with an agent.py."
        )
    return folder.resolve()


def validate_command(settings: Settings, config: Config) -> None:
    require_program(preset_for(settings.agent_command or "").line(None))
    if unset := [name for name in settings.agent_env if name not in os.environ]:
        raise InputError(f"--agent-env names {unset[0]}, which is not set.")
    if absent := [path for path in settings.agent_path if not os.path.exists(path)]:
        raise InputError(f"--agent-path names {absent[0]}, which does not exist.")
    if settings.model and not (config.models or settings.control):
        raise InputError("The command has its own model. Name it there, and leave out --model.")


def model_route(settings: Settings) -> Route | None:
    """Where --model is. Sends nothing, but refuses a missing key."""
    if not settings.model:
        return None
    address = Address.parse(settings.model, settings.base_url)
    address.key()
    return Route((), address, find_price(address, settings.price))


def make_model(settings: Settings) -> AskedModel | None:
    if not (route := model_route(settings)):
        return None
    return AskedModel(route, settings.effort, settings.max_tokens)


@contextmanager
def model_of(settings: Settings) -> Iterator[Model | None]:
    each = [*filter(None, map(make_model, settings.for_each_model()))] if settings.model else []
    model = SeveralModels(tuple(each)) if each else None
    with closing(model) if model else nullcontext():
        yield model


def with_address(settings: Settings) -> Settings:
    """An address may have come from a variable, which need not be set when the run is resumed."""

    def placed(one: P) -> P:
        address = Address.parse(one.model, one.base_url) if one.model else None
        return (
            one
            if not address or address.is_official
            else one.model_copy(update={"base_url": address.url})
        )

    return placed(settings).model_copy(
        update={"other_models": [*map(placed, settings.other_models)]}
    )


def make_routes(config: Config, settings: Settings, urls: Sequence[str] = ()) -> list[Route]:
    """The task's `models`. --base-url and --price are theirs too, unless they plainly belong to
    --model alone: that is, where the entry names some other provider's model."""
    routes = []
    for entry, known in itertools.zip_longest(config.models, urls):
        if not (model := entry.model or settings.model):
            raise InputError("This task's trials call the run's own model. Name one with --model.")
        same = model == settings.model or not Address.names_provider(model)
        shared = not entry.base_url and (same or not settings.model)
        url = known or (settings.base_url if shared else entry.base_url)
        address = Address.parse(model, url, _who_named(url, model, entry.base_url, settings))
        address.key()
        given = entry.price or (settings.price if shared else None)
        names = (entry.name,) if entry.name else tuple(dict.fromkeys((address.name, model)))
        routes.append(Route(names, address, find_price(address, given)))
    return routes


def _who_named(url: str | None, model: str, in_file: str | None, settings: Settings) -> Named:
    """The task's file must not choose where a key goes, nor whose key goes to --base-url."""
    if same_url(url, settings.base_url):
        own = Address.parse(settings.model, url).provider if settings.model else None
        return "for_provider" if own and own == Address.parse(model, url).provider else "by_user"
    return "in_file" if in_file else "for_provider"  # then it came from the provider's variable


@contextmanager
def search_of(
    folder: RunFolder, settings: Settings, task: Task, environment: TrialEnvironment, scratch: Path
) -> Iterator[Search]:
    new_runner = _agents_runner(settings, environment.snapshot.config)
    if settings.agent_command:
        validate_command(settings, environment.snapshot.config)
        preset = preset_for(settings.agent_command)
        named, line = [*preset.variables, *settings.agent_env], preset.line(None)
        paths = settings.agent_path if settings.sandbox else ()
        coder = CodingAgent(
            preset, CodingWorkspaces(task, environment, scratch, new_runner, line, named, paths)
        )
        yield Search(coder, coder, most_idle=MOST_IDLE)
        return
    hosts = AgentHostFactory([environment], scratch, new_runner)
    # These lose little by it: one carries its wins over, and the other builds on nothing.
    overlap = settings.overlap and settings.agent in (None, "climber", "best-of-n")
    overlap = overlap and not (settings.approve or is_timed(environment.snapshot))
    with model_of(settings) as model, hosts.host(folder.agent) as agent:
        scheduler = OverlappingScheduler() if overlap else Scheduler()
        yield Search(agent, model, models=1 + len(settings.other_models), scheduler=scheduler)


@contextmanager
def guest_search(guest: Guest | None) -> Iterator[Search]:
    """Resumed without its guest, a run judges the best that it has."""
    if not guest:
        (guest := Guest()).submit()
    yield Search(guest, scheduler=OneAtATime())


@contextmanager
def measure_of(
    folder: RunFolder,
    setup: Setup,
    task: Task,
    scratch: Path,
    *,
    elsewhere: Sequence[Path] = (),
    pool: "Pool | None" = None,
    share: Slots | None = None,
) -> Iterator[TaskMeasure]:
    """`elsewhere` is what its trials must not read, beyond the task's own secrets. A `pool` is a
    cluster's slots that it shares with other tasks; a `share` is its part of this machine."""
    config, settings = setup.config, setup.settings
    snapshot = Snapshot(folder.root, folder.snapshot, config, setup.layout)
    new_runner = runner_factory(settings.sandbox)
    if setup.image:
        new_runner = partial(ContainerRunner, setup.image)
    with ExitStack() as stack:
        routes = make_routes(config, settings, urls=setup.model_urls)
        gateway = stack.enter_context(closing(Gateway(routes))) if routes else None
        python = None if setup.image else find_python(folder.root, config.python)
        own = pool_of(settings, [config], most=MOST_DEFAULT_SLOTS, alone=is_timed(snapshot))
        if pool := pool or stack.enter_context(own):
            from jumar._cluster.measure import RayMeasure

            environment = TrialEnvironment(snapshot, python, scratch, pool.shape.cpus, elsewhere)
            yield RayMeasure(task, environment, pool, gateway, new_runner)
            return
        slots = share or plan_slots(snapshot, settings.workers)
        environment = TrialEnvironment(snapshot, python, scratch, slots.threads, elsewhere)
        measure = LocalMeasure(task, environment, scratch, slots, gateway, new_runner)
        yield stack.enter_context(closing(measure))


@contextmanager
def pool_of(
    settings: Settings, tasks: Sequence[Config], *, most: int | None = None, alone: bool = False
) -> Iterator["Pool | None"]:
    """None without --ray."""
    if not settings.ray:
        yield None
        return
    from jumar._cluster.pool import Pool, connected
    from jumar._cluster.sizing import slot_size

    with connected(settings.ray) as nodes:
        size = slot_size(nodes, tasks, settings.workers, most=most, alone=alone)
        with closing(Pool(size)) as pool:
            yield pool
