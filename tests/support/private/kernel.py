from jumar._kernel import loop, trials
from jumar._kernel.budget import Budget, Limits, OwnTime
from jumar._kernel.conversation import Prompt, Reply, Tool, Turn
from jumar._kernel.edits import apply, parse
from jumar._kernel.edits.apply import MAX_EDIT_BYTES, Unusable, apply_edit, modes_in
from jumar._kernel.edits.classify import Change, change_between
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.edits.forms.instructions import edit_format
from jumar._kernel.edits.parse import idea_of
from jumar._kernel.edits.regions import regions
from jumar._kernel.errors import (
    BudgetExhausted,
    Cancelled,
    InfrastructureError,
    InputError,
    LabError,
    ModelSilent,
)
from jumar._kernel.items import reproduces
from jumar._kernel.lab.beliefs import RECENT, Beliefs
from jumar._kernel.ledger.database import FORMAT, Ledger
from jumar._kernel.ledger.records import (
    CallBegan,
    CallEnded,
    Judged,
    Measured,
    Planned,
    Returned,
    SeedsChosen,
    Started,
    Submitted,
    Warned,
)
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.plan import make_plan
from jumar._kernel.preflight import brief_preflight, preflight
from jumar._kernel.protocols import Outcome, TrialRequest
from jumar._kernel.requirements import Requirement
from jumar._kernel.search import lab_server, overlap
from jumar._kernel.search.interventions import Interventions
from jumar._kernel.search.overlap import OverlappingScheduler
from jumar._kernel.search.scheduler import Scheduler, StepUsage
from jumar._kernel.seeds.calls import Redraw, Seeding
from jumar._kernel.seeds.sites import may_split, only_data
from jumar._kernel.stages import SealedUses
from jumar._kernel.task import Objective, Task, Version
from jumar._kernel.trials import Trials
from jumar._kernel.yardstick.guard import with_guard
