"""`jumar proxy run` and `jumar proxy freeze`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from jumar._hosts.access import AgentHostFactory
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.database import Ledger
from jumar._kernel.ledger.records import Started
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.task import Objective, Task
from jumar._project.config import FOLDER
from jumar._proxy.evaluators import flaws
from jumar._proxy.evaluators.asking import Account
from jumar._proxy.evaluators.evaluator import Evaluator, read_files
from jumar._proxy.evaluators.panel import PanelModel, refuse_twins, require_panel_prices
from jumar._proxy.evaluators.results import Answer, EvaluatorResults
from jumar._proxy.evaluators.runner import EvaluatorRunner, evaluator_runner, gaps
from jumar._proxy.evaluators.saving import check_folder, save
from jumar._runs.create import write_ledger
from jumar._runs.folder import RunFolder
from jumar._runs.parts import runner_factory


@dataclass(frozen=True, kw_only=True)
class EvaluatorOptions:
    """Caps are totals over all invocations with the same output folder."""

    judge: PanelModel | None = None
    cost: float | None = None
    model_cost: float | None = None
    workers: int | None = None
    sandbox: bool = True


def run(
    place: Path,
    models: Sequence[PanelModel],
    out: Path,
    options: EvaluatorOptions,
    progress: Callable[[Answer, int], None],
) -> tuple[EvaluatorResults, float | None]:
    """Returns the results, and all that the folder's ledger has spent."""
    evaluator = Evaluator.parse(read_files(place))
    frozen = evaluator.frozen_in(place)
    if not models:
        raise InputError("Name the models to measure, with --model or --models.")
    refuse_twins(models)
    require_panel_prices(models, options.cost, options.model_cost)
    routes = [member.route() for member in models]
    check_folder(out)
    size = len(routes) * len(evaluator.questions)
    with _opened(evaluator, place, out, options) as (runner, meter):
        account = Account(runner.state, "run", options.cost)
        results = runner.run(
            evaluator, routes, meter, account, options.model_cost, lambda a: progress(a, size)
        )
        if not any(results.coverage().values()):
            raise JumarError(f"No question was completed. {gaps(results)[0]}")
        results.frozen = frozen is not None
        results.construction_cost = frozen.construction_cost if frozen else None
        save(results, out)
        return results, runner.state.cost


def freeze(folder: Path, pilot: Path | None, fewest: int, options: EvaluatorOptions) -> Evaluator:
    """Raises `InputError` with every reason against it."""
    if folder.is_file():
        raise InputError(f"Give the evaluator's folder, not {folder}.")
    evaluator = Evaluator.parse(read_files(folder))
    if evaluator.frozen_in(folder):
        return evaluator
    found = list(flaws.of_shape(evaluator, fewest))
    if pilot:
        results = EvaluatorResults.read(pilot)
        if results.evaluator != evaluator.sha256:
            raise InputError(f"{pilot} has the results of another version. Run the pilot again.")
        found += flaws.of_pilot(results)
    with _opened(evaluator, folder, folder / FOLDER / "freeze", options) as (runner, meter):
        (folder / FOLDER / ".gitignore").write_text("*\n")
        # Two calls for each judged question, paid once.
        found += flaws.GraderTests(runner).flaws(evaluator, meter)
    if found:
        raise InputError("\n- ".join([f"{folder} is not frozen:", *found]))
    evaluator.freeze(folder)
    return evaluator


@contextmanager
def _opened(
    evaluator: Evaluator, place: Path, out: Path, options: EvaluatorOptions
) -> Iterator[tuple[EvaluatorRunner, LedgerMeter]]:
    judged = [question.id for question in evaluator.questions if question.grader == "judge"]
    if judged and not options.judge:
        raise InputError(f"The question {judged[0]} needs a judge. Name one with --judge.")
    require_panel_prices([options.judge], options.cost, options.model_cost)
    grading_model = options.judge.route() if options.judge else None
    out.mkdir(parents=True, exist_ok=True)
    folder, budget = RunFolder(out.resolve()), Budget(Limits())
    with folder.lock():
        if not folder.ledger.exists():
            task = Task(public=Objective("score", "max"), original={})
            write_ledger(folder.ledger, Started(task=task, limits=Limits(), seed=0))
        with closing(Ledger(folder.ledger)) as ledger, folder.scratch() as scratch:
            state, secrets = State(ledger), [place.resolve(), folder.path]
            hosts = AgentHostFactory([], scratch, runner_factory(options.sandbox), secrets)
            with evaluator_runner(state, grading_model, hosts, scratch, options.workers) as runner:
                yield runner, LedgerMeter(state, budget)
