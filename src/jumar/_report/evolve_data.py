"""What the page of an evolve run shows beyond its result."""

from itertools import pairwise

from jumar._evolve.follow_up import lineage
from jumar._evolve.run import EvolveRun
from jumar._kernel.edits.diff import unified_diff
from jumar._report.run_data import Json


def evolve_data(run: EvolveRun) -> Json:
    """A rewrite's parent may have been refused, so its diff is from the last accepted agent."""
    state = run.state
    steps = pairwise(map(state.files, lineage(state)))
    return {"accepted_diffs": [unified_diff(before, after) for before, after in steps]}
