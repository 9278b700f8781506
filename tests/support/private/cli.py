from jumar._cli.bench import tables
from jumar._cli.main import GROUPS, app
from jumar._cli.options import split_goal
from jumar._cli.proxy.commands import app as commands_app
