"""What the page of a research run shows of its evaluator.

Of the assessment it takes only figures over all sealed models and targets, and only after the
verdict. Every point is a development model on a development target.
"""

from collections.abc import Iterator

from jumar._proxy.assess.agreement import assess
from jumar._proxy.assess.audit import audit
from jumar._proxy.assess.matching import match
from jumar._proxy.evaluators.evaluator import Evaluator
from jumar._proxy.research.assessment import assessed
from jumar._proxy.research.piloting import pilot_scores
from jumar._proxy.research.run import ResearchRun
from jumar._proxy.research.setup import FEWEST_PILOTED
from jumar._report import panels
from jumar._report.run_data import Json


def research_data(run: ResearchRun) -> Json:
    state = run.state
    shown = state.shown
    charts = list(_assessment(run)) if state.finished else []
    if state.history.candidates[shown].scores:
        references = run.research.development
        matches, _ = match(pilot_scores(state, shown), references, FEWEST_PILOTED)
        note = (
            f"The pilot of candidate {shown}. The researcher saw these "
            "development models and targets, so the fit flatters it."
        )
        charts += panels.against_references(matches, references.models, note)
        charts += panels.weights(Evaluator.parse(state.files(shown), run.pool).items)
    return {"panels": charts}


def _assessment(run: ResearchRun) -> Iterator[Json]:
    state, references = run.state, run.research.sealed
    ours, theirs = (assessed(state, key)[1] for key in (state.verdicts[-1].candidate, 0))
    sides = {"submission": ours, "random sample": theirs}
    figures = {name: assess(results.scores(), references) for name, results in sides.items()}
    yield panels.against_ceiling(figures, "On the sealed models.")
    if curve := audit(ours, references)["size_curve"]:
        yield panels.size_curve(curve, "The submission, on the sealed models. ")
