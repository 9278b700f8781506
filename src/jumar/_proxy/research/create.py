"""Creating a research run."""

import json
import os
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import digest
from jumar._models.prices import Tokens
from jumar._project.workspace import occupied
from jumar._proxy.assess.references import References, read_references
from jumar._proxy.evaluators.evaluator import SETTINGS, Evaluator, as_lines, read_files, read_header
from jumar._proxy.evaluators.panel import PanelModel, refuse_twins, require_panel_prices
from jumar._proxy.evaluators.questions import read_questions
from jumar._proxy.research.run import ResearchRun
from jumar._proxy.research.setup import FEWEST_ASSESSED, FEWEST_PILOTED, POOL, Caps, ResearchSetup
from jumar._proxy.research.task import task_of
from jumar._runs.budget import DEFAULT_TRIALS, require_prices
from jumar._runs.create import NewRun, copy_agent, create_run, seed_or_new
from jumar._runs.folder import RunFolder
from jumar._runs.parts import find_agent
from jumar._runs.run import Callbacks
from jumar._runs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ResearchOptions:
    pool: Path
    reference: Path
    targets: Path
    models: Path
    output: Path
    settings: Settings
    panel: list[PanelModel]
    judge: PanelModel | None
    caps: Caps
    limits: Limits
    fewest: int
    seed: int | None


def start(root: Path, options: ResearchOptions, user: Callbacks) -> RunFolder:
    settings, seed, output = options.settings, seed_or_new(options.seed), options.output
    agent = find_agent(settings.agent or "", settings)
    if occupied(output):
        raise InputError(f"{output} is in the way. Give -o a folder that is new or empty.")
    setup = _setup(root, options)
    files = read_files(options.pool, ".md", ".txt")
    written = read_questions(files, {})
    pool = [written[question.id] for question in Evaluator.parse(files).questions]
    random.Random(seed).shuffle(pool)
    material = {
        n: t for n, t in files.items() if n != SETTINGS and not n.lower().endswith(".jsonl")
    }
    limits = replace(options.limits, trials=options.limits.trials or DEFAULT_TRIALS)

    def fill(folder: RunFolder) -> NewRun:
        copy_agent(agent, folder.agent, [options.reference.resolve()])
        folder.snapshot.mkdir()
        (folder.snapshot / POOL).write_text(as_lines(pool), "utf-8")
        return NewRun(task_of(setup, pool, read_header(files), material), setup, limits, seed)

    return create_run(root, ResearchRun, fill, user)


def _setup(root: Path, options: ResearchOptions) -> ResearchSetup:
    settings, caps = options.settings, options.caps
    references = read_references(options.reference, options.targets, options.models)
    refuse_twins(panel := options.panel)
    require_prices(settings, [], Limits(cost=caps.researcher))
    require_panel_prices([*panel, options.judge], caps.pilots, caps.assessment, caps.model)
    capped = caps.pilots and (caps.assessment or caps.model)
    for member in (*panel, *filter(None, [options.judge])):
        price = member.route().price
        if price and price.cost(Tokens(input=1, output=1)) and not capped:
            raise InputError(
                "Cap the spending: give --cost, or --pilot-cost and --assessment-cost."
            )
    values = {
        model: [None if np.isnan(value) else float(value) for value in row]
        for model, row in zip(references.models, references.values, strict=True)
    }
    given = ("pool", "reference", "targets", "models")
    setup = ResearchSetup(
        settings=settings,
        sealed_hashes=[
            digest(json.dumps([m, values[m]])) for m in sorted(references.sealed_models)
        ],
        panel=panel,
        judge=options.judge,
        caps=caps,
        fewest=options.fewest,
        output=os.path.relpath(options.output, root),
        sources={flag: os.path.relpath(getattr(options, flag), root) for flag in given},
        targets=list(references.targets),
        sealed_models=sorted(references.sealed_models),
        values=values,
    )
    _require_models(setup.development, FEWEST_PILOTED, "development", "A pilot")
    _require_models(setup.sealed, FEWEST_ASSESSED, "sealed", "The assessment")
    return setup


def _require_models(references: References, fewest: int, split: str, what: str) -> None:
    if (most := int((~np.isnan(references.values)).sum(axis=0).max(initial=0))) < fewest:
        raise InputError(
            f"There are too few {split} models. {what} needs a {split} target with references for "
            f"{fewest} of them, and the most is {most}. See the `split` columns: dev or sealed."
        )
