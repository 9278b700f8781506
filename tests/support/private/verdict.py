from jumar._verdict import labels
from jumar._verdict.compare import Comparison
from jumar._verdict.gate import GateTest
from jumar._verdict.judge import PairedJudge
from jumar._verdict.pinned_seeds import find_pin, seed_warning
from jumar._verdict.plan import looks
from jumar._verdict.result import check_of
from jumar._verdict.rules import Rules
from jumar._verdict.statistics.intervals import mean_interval
from jumar._verdict.statistics.losses import Loss
from jumar._verdict.statistics.paired import PairedStats
from jumar._verdict.statistics.pairs import Pair
from jumar._verdict.wording import headline
