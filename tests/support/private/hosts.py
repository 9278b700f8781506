from jumar._hosts import sandboxed
from jumar._hosts.access import AgentHostFactory
from jumar._hosts.coding.presets import preset_for
