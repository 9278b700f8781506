from jumar._api import start
from jumar._kinds import any_kind, open_run
