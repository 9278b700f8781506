from jumar._init import files
from jumar._init.table.task import draft_table
from jumar._init.templates import harness_score
from jumar._init.templates.model import fit_predict
from jumar._init.templates.score import score
