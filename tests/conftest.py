import os
import sys

import pytest
from hypothesis import settings
from support import cluster, docker
from support.server import ScriptedServer

# Or each of the hundreds of commands that the tests start would compile its imports afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """Whatever keys the developer has, no test can use them."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "JUMAR_API")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def own_state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def serve():
    servers = []

    def start(*replies):
        servers.append(ScriptedServer(*replies))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def two_nodes():
    with cluster.started() as nodes:
        yield nodes


@pytest.fixture
def root(tmp_path):
    """A task's folder, with room beside it for things that must stay out of reach."""
    (tmp_path / "task").mkdir()
    return tmp_path / "task"


@pytest.fixture
def no_namespaces(monkeypatch):
    if sys.platform != "linux" or os.uname().machine not in docker.DENIED:
        pytest.skip("this needs Linux on x86-64 or arm64")
    docker.deny(monkeypatch, docker.DENIED[os.uname().machine])


@pytest.fixture(params=["as this system is", "no namespaces"])
def both_ways(request):
    if request.param == "no namespaces":
        request.getfixturevalue("no_namespaces")
