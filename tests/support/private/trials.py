from jumar._trials import environment, failures
from jumar._trials.blanking import MAX_FEEDBACK, blanked
from jumar._trials.failures import last_words
from jumar._trials.metric import read
from jumar._trials.metric.read import MAX_MAGNITUDE, read_outcome
from jumar._trials.metric.seen import numbers_seen
from jumar._trials.warm_start import script_of
