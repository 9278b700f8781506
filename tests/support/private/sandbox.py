from jumar._sandbox import capture, spawner
from jumar._sandbox.broker import seccomp
from jumar._sandbox.capture import OutputLog, Sieve
from jumar._sandbox.container.engine import Engine
from jumar._sandbox.container.runner import ContainerRunner
from jumar._sandbox.job import Grants, Job, Support
from jumar._sandbox.paths import DEVICES, grant_except, system_paths
from jumar._sandbox.runner import SandboxedRunner, UnconfinedRunner
from jumar._sandbox.summaries import Divergence
