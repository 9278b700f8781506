"""`jumar evolve`, whose control is the starting agent with twice the trials. It takes its flags."""

import sys
from dataclasses import replace

from jumar._cli.main import main
from jumar._evolve import follow_up


def twice(state, grader, pairs):
    return replace(grader.limits, trials=2 * grader.limits.trials)


follow_up._control_limits = twice
sys.argv.insert(1, "evolve")
main()
