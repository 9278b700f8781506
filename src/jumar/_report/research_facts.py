"""What the page of a research run shows of its evaluator.

Of the assessment it takes only figures over all sealed models and targets, and only after the
verdict. Every point is a development model on a development target.
"""

import re
from collections.abc import Iterator

from jumar._proxy.agreement import assess
from jumar._proxy.audit import audit
from jumar._proxy.evaluator import Evaluator
from jumar._proxy.matching import match
from jumar._proxy.research.assessment import assessed
from jumar._proxy.research.run import ResearchRun
from jumar._proxy.research.setup import FEWEST_PILOTED
from jumar._proxy.results import Item, Scores
from jumar._report import panels
from jumar._report.facts import Json, shown_candidate


def research_facts(run: ResearchRun) -> Json:
    state = run.state
    shown = shown_candidate(state)
    charts = list(_assessment(run)) if state.finished else []
    if state.history.candidates[shown].scores:
        references = run.research.development
        matches, _ = match(_piloted(run, shown), references, FEWEST_PILOTED)
        note = (
            f"The pilot of candidate {shown}, to two decimals. The researcher saw these "
            "development models and targets, so the fit flatters it."
        )
        charts += panels.against_references(matches, references.models, note)
        charts += panels.weights(
            [
                Item(id=one.id, domain=one.domain, group=one.group_name, weight=one.weight)
                for one in Evaluator.parse(state.files(shown), run.pool).questions
            ]
        )
    return {"panels": charts}


def _assessment(run: ResearchRun) -> Iterator[Json]:
    state, references = run.state, run.research.sealed
    ours, theirs = (assessed(state, key)[1] for key in (state.verdicts[-1].candidate, 0))
    sides = {"submission": ours, "random sample": theirs}
    figures = {name: assess(results.scores(), references) for name, results in sides.items()}
    yield panels.against_ceiling(figures, "On the sealed models.")
    if curve := audit(ours, references)["size_curve"]:
        yield panels.size_curve(curve, "The submission, on the sealed models. ")


def _piloted(run: ResearchRun, candidate: int) -> Scores:
    """The ledger has a pilot's scores only as the researcher was told them.

    A researcher names groups and domains, and so could forge a row. Any doubt leaves it out.
    """
    setup, told = run.research, run.state.fetch(candidate, "feedback")
    models = [member.name for member in setup.panel if member.name in setup.development.models]
    scores: Scores = {model: {} for model in models}
    if f"Rows of marks are for: {', '.join(models)}.\n" not in told:
        return scores
    for domain in setup.development.domains:
        row = rf"^{re.escape(domain)}:((?: -| \d\.\d\d){{{len(models)}}})$"
        if len(rows := re.findall(row, told, re.MULTILINE)) == 1:
            for model, mark in zip(models, rows[0].split(), strict=True):
                scores[model][domain] = None if mark == "-" else float(mark)
    return scores
