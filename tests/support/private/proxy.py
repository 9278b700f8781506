from jumar._proxy.assess.agreement import agreement, assess, paired_bootstrap
from jumar._proxy.assess.audit import audit
from jumar._proxy.assess.ceiling import pa_ceiling
from jumar._proxy.assess.matching import match
from jumar._proxy.assess.references import References, Target, read_references
from jumar._proxy.assess.rescoring import Domain, stratified_turns
from jumar._proxy.evaluators import code_runner
from jumar._proxy.evaluators.answers import final
from jumar._proxy.evaluators.asking import Asker
from jumar._proxy.evaluators.evaluator import Evaluator, read_files
from jumar._proxy.evaluators.graders import Code, Exact, Numeric
from jumar._proxy.evaluators.panel import named, read_panel
from jumar._proxy.evaluators.questions import Question
from jumar._proxy.evaluators.results import EvaluatorResults, concentration
from jumar._proxy.items import validation
from jumar._proxy.items.building import build
from jumar._proxy.items.estimates import estimate
from jumar._proxy.items.exporting import inspect_sample_ids, lm_eval_samples
from jumar._proxy.items.formats.inspect_ai import zipfile
from jumar._proxy.items.matrix import Matrix
from jumar._proxy.items.reading import read_costs, read_matrix
