"""A trial can talk to itself on loopback, and to nothing else. Each target is the test's own."""

import os
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from textwrap import dedent

import pytest
from support import docker
from support.private.sandbox import DEVICES, Grants, Job, SandboxedRunner, system_paths
from support.tasks import rig, simple, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS cannot allow only this")

NO_NETWORK_NAMESPACE = """\
from jumar._sandbox.loopback import namespace
namespace._CLONE_NEWNET = 1
"""
NO_RULES_FOR_PORTS = """\
from jumar._sandbox import support
support.offered = lambda: support.Support(problem=None, ports=False)
"""
PRELUDE = """\
import errno, os, socket, time
def talk(server, host):
    with socket.create_connection((host, server.getsockname()[1])) as client:
        client.sendall(b"a")
        accepted, peer = server.accept()
        assert (accepted.recv(1), peer[1]) == (b"a", client.getsockname()[1])
        accepted.close()
def error(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.01)
"""


@pytest.fixture(params=["as this system is", "no namespaces", "no network namespace"])
def system(request, monkeypatch):
    if request.param == "no namespaces":
        request.getfixturevalue("no_namespaces")
    if request.param == "no network namespace":
        docker.before_each_spawner(monkeypatch, NO_NETWORK_NAMESPACE)


@pytest.fixture
def new_runner(system):
    with ExitStack() as stack:

        def new():
            runner = stack.enter_context(closing(SandboxedRunner()))
            if not runner.support.loopback:
                pytest.skip("this system cannot give a trial its own loopback")
            return runner

        yield new


def run(runner, folder, code, ports=()):
    grants = Grants(
        read=[*map(str, system_paths()), sys.prefix, sys.base_prefix],
        write=[str(folder), *DEVICES],
        loopback=True,
        ports=[*ports],
    )
    argv = [sys.executable, "-S", "-c", PRELUDE + dedent(code)]
    done = runner.run(Job(argv=argv, cwd=str(folder), env={}, grants=grants, timeout=120), list)
    assert (done.ending, done.code) == ("exited", 0), done.log


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_a_job_reaches_its_own_listeners(new_runner, tmp_path):
    code = f"""
        for bound, called in [("127.0.0.1", "localhost"), ("", "127.0.0.1"), ("localhost", "0.0.0.0")]:
            talk(server := socket.create_server((bound, 0)), called)
            talk(server, server.getsockname()[0])
        if {has_ipv6()}:
            talk(six := socket.create_server(("::1", 0), family=socket.AF_INET6), "::1")
            talk(socket.create_server(("127.0.0.1", six.getsockname()[1])), "127.0.0.1")
            both = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
            talk(both, "::1"), talk(both, "127.0.0.1")
        (unbound := socket.socket()).listen()
        talk(unbound, "127.0.0.1")

        with socket.socket() as finder:  # the usual way to a free port
            finder.bind(("", 0))
            address = "127.0.0.1", finder.getsockname()[1]
        client = socket.socket()
        assert error(client.connect, address) == "ECONNREFUSED"
        server = socket.create_server(address)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.connect(address)
        assert client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        assert os.get_blocking(client.fileno())
        assert error(client.connect, address) == "EISCONN"
        client.close()
        assert server.accept()[0].recv(1) == b""
        socket.create_connection(address, timeout=60, source_address=("127.0.0.1", 0))

        assert socket.getaddrinfo("localhost", 1, socket.AF_INET, flags=socket.AI_ADDRCONFIG)
        assert "lo" in dict(socket.if_nameindex()).values()
        os.mkdir("folder"), open("file", "w"), os.rename("file", "folder/file")
    """
    run(new_runner(), tmp_path, code)


def test_the_machines_name_leads_to_the_job(new_runner, tmp_path):
    runner = new_runner()
    with open("/etc/hosts") as hosts:
        if runner.support.loopback == "broker" and socket.gethostname() not in hosts.read().split():
            pytest.skip("this machine's name needs DNS")
    code = "talk(socket.create_server((socket.gethostname(), 0)), socket.getfqdn())"
    run(runner, tmp_path, code)


def test_a_job_reaches_no_listener_of_the_machines(new_runner, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        code = f"""
            address = {tcp.getsockname()}
            assert error(socket.create_connection, address) == "ECONNREFUSED"
            assert error(socket.socket().sendto, b"x", socket.MSG_FASTOPEN, address)
            error(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", {udp.getsockname()}))
            with socket.create_server(address) as own:
                talk(own, "127.0.0.1")
            assert error(socket.create_connection, address) == "ECONNREFUSED"
            for family in (socket.AF_VSOCK, socket.AF_PACKET):
                assert error(socket.socket, family) == "EPERM"
        """
        run(new_runner(), tmp_path, code)
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_a_port_that_a_job_has_left_does_not_lead_to_the_next_listener(new_runner, tmp_path):
    code = """
        with socket.create_server(("127.0.0.1", 0)) as own:
            port = own.getsockname()[1]
        os.symlink(str(port), "port")
        wait_for("taken")
        assert error(socket.create_connection, ("127.0.0.1", port)) == "ECONNREFUSED"
    """
    with ThreadPoolExecutor() as pool, socket.socket() as listener:
        job = pool.submit(run, new_runner(), tmp_path, code)
        until(lambda: (tmp_path / "port").is_symlink())
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("", int(os.readlink(tmp_path / "port"))))
        listener.listen()
        (tmp_path / "taken").touch()
        job.result()
        assert select.select([listener], [], [], 0)[0] == []


def test_two_jobs_use_one_port_at_once_and_do_not_reach_each_other(new_runner, tmp_path):
    code = """
        shared, own = (socket.create_server(("127.0.0.1", port)) for port in (29517, 29518 + {me}))
        os.symlink(own.getsockname()[0], "address{me}")
        open("ready{me}", "w"), wait_for("ready{other}")
        talk(shared, "127.0.0.1")
        for host in ("127.0.0.1", os.readlink("address{other}")):
            assert error(socket.create_connection, (host, 29518 + {other})) == "ECONNREFUSED"
        open("done{me}", "w"), wait_for("done{other}")
    """
    with ThreadPoolExecutor() as pool:
        codes = [code.format(me=me, other=1 - me) for me in (0, 1)]
        for job in [pool.submit(run, new_runner(), tmp_path, one) for one in codes]:
            job.result()


def test_a_granted_port_carries_data_and_may_be_left_open(new_runner, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        code = f"""
            client = socket.create_connection({listener.getsockname()})
            client.sendall(b"x" * 300_000)
            client.shutdown(socket.SHUT_WR)
            assert client.makefile().readline() == "300000\\n"
        """
        job = pool.submit(run, new_runner(), tmp_path, code, [listener.getsockname()[1]])
        listener.settimeout(120)
        with listener.accept()[0] as served, served.makefile("rb") as received:
            served.sendall(b"%d\n" % len(received.read()))
            job.result()


def test_swapping_an_address_after_the_check_gains_nothing(no_namespaces, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(SandboxedRunner()) as runner:
        if not runner.support.loopback:
            pytest.skip("this system cannot give a trial its own loopback")
        code = f"""
            import ctypes, threading
            port = ({listener.getsockname()[1]}).to_bytes(2, "big")
            address = b"\\2\\0" + port + bytes([127, 0, 0, 1]) + bytes(8)
            tcp, other, libc = socket.socket(), socket.socket(socket.AF_UNIX), ctypes.CDLL(None)
            def swap():
                while True:
                    os.dup2(tcp.fileno(), 99), os.dup2(other.fileno(), 99)
            threading.Thread(target=swap, daemon=True).start()
            for _ in range(1000):
                libc.connect(99, address, 16)
        """
        run(runner, tmp_path, code)
        assert select.select([listener], [], [], 0)[0] == []


def test_a_system_that_cannot_allow_only_that_denies_it_and_says_so(root, monkeypatch):
    docker.before_each_spawner(monkeypatch, NO_NETWORK_NAMESPACE + NO_RULES_FOR_PORTS)
    with rig(simple(root)) as task:
        outcome = task.trial("import socket\nsocket.create_server(('127.0.0.1', 0))")
        assert "PermissionError" in outcome.reason
        assert "cannot let a trial use ports of its own" in task.parts.measure.explain(outcome)


def test_a_warm_trial_has_its_loopback(root, both_ways):
    code = PRELUDE + "talk(socket.create_server(('127.0.0.1', 0)), 'localhost')\nprint('loss: 1')"
    with rig(simple(root)) as task:
        if not task.parts.measure._slots[0].runner.support.loopback:
            pytest.skip("this system cannot give a trial its own loopback")
        outcome = task.trial(code)
        assert (outcome.status, outcome.warm) == ("ok", True), outcome.log
