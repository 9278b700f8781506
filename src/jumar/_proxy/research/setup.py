"""What a research run stores about itself. Its `task/` folder has the pool, in the order drawn."""

import numpy as np

from jumar._project.config import StrictModel
from jumar._proxy.assess.references import References, Target
from jumar._proxy.evaluators.panel import PanelModel
from jumar._runs.settings import StoredSetup

FEWEST_PILOTED, FEWEST_ASSESSED = 3, 6
"""How many models with a reference a target needs."""
POOL = "pool.jsonl"


class Caps(StrictModel):
    """In dollars."""

    researcher: float | None
    pilots: float | None
    assessment: float | None
    """The submission and the random sample get half each."""
    model: float | None
    """Of each assessed model, for each of the two."""

    @property
    def evaluator(self) -> float | None:
        return self.assessment and self.assessment / 2


class ResearchSetup(StoredSetup):
    kind: str = "research"
    panel: list[PanelModel]
    judge: PanelModel | None
    caps: Caps
    fewest: int
    output: str
    """Relative to the folder that holds `.jumar`."""
    sources: dict[str, str]
    """The files that it was given, by flag."""
    targets: list[Target]
    sealed_models: list[str]
    values: dict[str, list[float | None]]
    """By model, in the order of the targets."""

    @property
    def references(self) -> References:
        values = np.array(list(self.values.values()), dtype=float)
        sealed = frozenset(self.sealed_models)
        return References(tuple(self.targets), tuple(self.values), sealed, values)

    @property
    def development(self) -> References:
        """All that the researcher may learn from."""
        return self.references.only(models="dev", targets="dev")

    @property
    def sealed(self) -> References:
        """The sealed models, on the sealed targets if there are any."""
        any_sealed = any(target.sealed for target in self.targets)
        return self.references.only(models="sealed", targets="sealed" if any_sealed else None)
