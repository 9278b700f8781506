from jumar._evolve.acceptance import Argmax, Challenge, Race
from jumar._evolve.agents import WarmAgents
from jumar._evolve.grading import AgentMeasure
from jumar._evolve.inner_run import SealedTrial, SerialScheduler
from jumar._evolve.racing import RacingScheduler
from jumar._evolve.result import hacking, interval_within_tasks, retention
from jumar._evolve.setup import EvolveOptions, TaskEntry
from jumar._evolve.summaries import on_scale
from jumar._evolve.task_sets import choose
