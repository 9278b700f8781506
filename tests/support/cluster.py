"""A real Ray cluster of two nodes.

As it starts, Ray queries cloud metadata addresses and posts a usage report. So it is started only in
a network namespace that has nothing but loopback, and with both turned off.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.server import ScriptedServer
from support.tasks import until

INSIDE = "JUMAR_TEST_NAMESPACE" in os.environ
RAY = str(Path(sys.executable).with_name("ray"))
HEAD, OTHER = "127.0.0.2", "127.0.0.3"


def namespace():
    """The start of a command that runs the rest in one; None if that cannot be done here."""
    for user in ([], ["--map-root-user"]):
        command = ["unshare", *user, "-n", "-p", "-f", "--mount-proc", "--kill-child"]
        command += ["sh", "-c", 'ip link set lo up && JUMAR_TEST_NAMESPACE=1 "$@"', "sh"]
        if shutil.which("unshare") and not subprocess.run([*command, "true"]).returncode:
            return command
    return None


class Nodes:
    """Each has one CPU, one pretended GPU, and a temporary folder of its own."""

    address = f"{HEAD}:6379"

    def __init__(self, home):
        self.home, self._processes = home, {}

    def start(self, host, *flags, **variables):
        (self.home / host).mkdir(exist_ok=True)
        log = self.home / f"{host}.log"
        command = [RAY, "start", "--block", f"--node-ip-address={host}", "--disable-usage-stats"]
        command += ["--num-cpus=1", "--num-gpus=1", "--object-store-memory=200000000"]
        with log.open("w") as file:
            self._processes[host] = process = subprocess.Popen(
                [*command, *(flags or [f"--address={self.address}"])],
                env={**os.environ, "TMPDIR": str(self.home / host), "PYTHONUNBUFFERED": "1"}
                | variables,
                cwd="/",
                stdout=file,
                stderr=file,
            )
        until(lambda: "runtime started" in log.read_text() or process.poll() is not None, 120)
        assert process.poll() is None, log.read_text()

    def processes(self, host):
        node = psutil.Process(self._processes[host].pid)
        return [node, *node.children(recursive=True)]

    def kill(self, host):
        """Its trials go first, as they may when a machine shuts down."""
        for process in reversed(self.processes(host)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._processes.pop(host).wait()

    def blobs(self, host):
        return {f.name: f.stat().st_ino for f in (self.home / host).glob("jumar-depot-*/blobs/*")}


@contextmanager
def started():
    """Leaving the namespace ends every process of Ray's."""
    assert INSIDE and [name for _, name in socket.if_nameindex()] == ["lo"]
    with tempfile.TemporaryDirectory(prefix="r", ignore_cleanup_errors=True) as place:
        home, sink = Path(place), ScriptedServer("")
        (home / "home").mkdir()
        (home / "home/ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=str(home / "home"),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL=sink.url,
        )
        subprocess.run([RAY, "get-auth-token", "--generate"], check=True, capture_output=True)
        nodes = Nodes(home)
        nodes.start(
            HEAD, "--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={home}/r"
        )
        nodes.start(OTHER)
        yield nodes
        sink.close()
