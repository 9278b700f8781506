from jumar._secrets.commands import lift, variables_for
from jumar._secrets.files import classify
from jumar._secrets.text import Secrets, blank
