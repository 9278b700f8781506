from jumar._project import config, file_roles, units
from jumar._project.apply import apply_files
from jumar._project.bundled import TASKS, install
from jumar._project.config import Config, load
from jumar._project.git import Revision
from jumar._project.line_endings import encode_like, read_text
from jumar._project.notebook.cells import as_notebook, as_script
from jumar._project.notebook.command import with_notebook_runner
from jumar._project.suites import members
