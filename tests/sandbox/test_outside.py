"""What Landlock leaves open is closed, with a mount namespace or without; and a trial's own files,
shared memory and sockets still work. Every target is a file or a listener that the test made."""

import ctypes
import fcntl
import os
import select
import shutil
import socket
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import nono_py
import pytest
from support import docker
from support.private.sandbox import SandboxedRunner, seccomp
from support.tasks import rig, simple, until, write

from jumar import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's system calls")

COLD = 'run = "exec python train.py"'
TRY_EACH = """\
import ctypes, fcntl, os, socket, struct
from multiprocessing.shared_memory import SharedMemory
libc = ctypes.CDLL(None, use_errno=True)
def raw(number, *arguments):
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    if libc.syscall(number, *words) < 0:
        raise OSError(ctypes.get_errno(), "")
{setup}
for statement in {statements!r}:
    try:
        exec(statement)
        print("ALLOWED", statement)
    except OSError:
        pass
print("loss: 1")
"""


def allowed(task, statements, setup=""):
    outcome = task.trial(TRY_EACH.format(setup=dedent(setup), statements=statements))
    assert outcome.status == "ok", outcome.log
    return [line[8:] for line in outcome.log.splitlines() if line.startswith("ALLOWED ")]


def works(task, code):
    outcome = task.trial(dedent(code) + "\nif __name__ == '__main__': print('loss: 1')")
    assert (outcome.status, outcome.log) == ("ok", "loss: 1\n"), outcome.log


def raw_calls(**arguments):
    numbers = seccomp.NUMBERS
    return [f"raw({numbers[name]}, {rest})" for name, rest in arguments.items() if name in numbers]


CHANGES = [
    *("os.chmod(path, 0o700)", "os.chmod('link', 0o700)", "os.fchmod(fd, 0o700)"),
    *("os.chmod(name, 0o700, dir_fd=folder)", "os.chmod(f'/proc/self/fd/{fd}', 0o700)"),
    *("os.chmod(f'/dev/fd/{folder}/{name}', 0o700)", "os.chmod(os.path.relpath(path), 0o700)"),
    *("os.chmod(os.path.dirname(path), 0o700)", "os.truncate(path, 1)"),
    *("os.chown(path, -1, os.getgid())", "os.lchown(path, -1, -1)", "os.fchown(fd, -1, -1)"),
    *("os.chown(name, -1, -1, dir_fd=folder)", "os.utime(path)", "os.utime(fd, (1, 2))"),
    "os.utime(name, (1, 2), dir_fd=folder, follow_symlinks=False)",
    *raw_calls(
        fchownat="fd, b'', -1, -1, 0x1000",
        utime="path.encode(), struct.pack('2q', 1, 2)",
        utimes="path.encode(), struct.pack('4q', 1, 2, 3, 4)",
        futimesat="folder, name.encode(), None",
    ),
]
# These also depend on the file system, or on the kernel's age.
OPTIONAL_CHANGES = [
    *("os.setxattr(path, 'user.a', b'1')", "os.setxattr(fd, 'user.b', b'1')"),
    "os.setxattr(path, 'user.c', b'1', follow_symlinks=False)",
    *("os.removexattr(path, 'user.a')", "os.removexattr(fd, 'user.b')"),
    "os.removexattr(path, 'user.c', follow_symlinks=False)",
    "fcntl.ioctl(fd, 0x40086602, fcntl.ioctl(fd, 0x80086601, bytes(8)))",
    "fcntl.ioctl(fd, 0x401C5820, fcntl.ioctl(fd, 0x801C581F, bytes(28)))",
    *raw_calls(fchmodat2="fd, b'', 0o700, 0x1000"),
]
OTHER_CHANGES = [
    "os.open(path, os.O_RDONLY | os.O_TRUNC)",
    "os.link(path, 'hard'); os.chmod('hard', 0o700)",
    "raw(463, folder, name.encode(), 0, b'user.d', bytes(16), 16)",  # setxattrat
    "raw(469, folder, name.encode(), bytes(24), 24, 0)",  # file_setattr
    "raw(437, folder, name.encode(), struct.pack('3Q', os.O_TRUNC, 0, 0), 24)",  # openat2
    "fcntl.ioctl(fd, 0x40087602, bytes(8))",  # FS_IOC_SETVERSION
]
AIM_AT = """
    path = os.path.abspath({!r})
    os.path.exists(path) or (os.mkdir(os.path.dirname(path)), open(path, "w"))
    name, fd, folder = os.path.basename(path), os.open(path, 0), os.open(os.path.dirname(path), 0)
    os.symlink(path, "link")
"""


def test_a_file_that_it_can_read_cannot_be_changed_in_any_way(root, tmp_path, both_ways):
    file = write(tmp_path, {"data/file": "data"}) / "data/file"
    before = file.stat(), file.parent.stat()
    with rig(simple(root, top=f'share = ["{file.parent}"]\nnetwork = true')) as task:
        changes = CHANGES + OPTIONAL_CHANGES + OTHER_CHANGES
        assert allowed(task, changes, AIM_AT.format(str(file))) == []
    after = file.stat(), file.parent.stat()
    assert [s.st_ctime_ns for s in after] == [s.st_ctime_ns for s in before]


def test_its_own_files_can_be_changed_as_with_no_sandbox(root, both_ways):
    found = []
    for sandbox in (True, False):
        with rig(simple(root), sandbox=sandbox) as task:
            found.append(allowed(task, CHANGES + OPTIONAL_CHANGES, AIM_AT.format("own/file")))
    assert found[0] == found[1]
    assert found[0][: len(CHANGES)] == CHANGES


def test_other_ways_into_the_kernel_are_closed(root, no_namespaces):
    with rig(simple(root, top="network = true")) as task:
        ways = [
            "raw(425, 1, ctypes.create_string_buffer(120))",  # io_uring_setup
            "raw(0x40000000 | 39)",  # the x32 ABI
            "socket.socketpair()[0].sendmsg([b'x'], [], 0x122)",  # as at the handover
        ]
        assert allowed(task, ways) == []


@pytest.mark.skipif(not all(map(shutil.which, ("git", "make", "tar"))), reason="needs these tools")
def test_ordinary_tools_work(root, both_ways):
    code = """
        import os, shutil, subprocess
        os.mkdir("a")
        open("a/x", "w").write("#!/bin/sh")
        open("Makefile", "w").write("y: a/x\\n\\tinstall -p -m 741 a/x y")
        os.symlink("/bin/sh", "a/link")
        os.utime("a/x", ns=(1, 1_000_000_000))
        subprocess.run(shell=True, check=True, args=(
            "chmod 750 a/x && chmod +x a/x && make -s && cp -a a b && mkdir c && tar cf t a && "
            "tar xpf t -C c && git init -q && git add a && "
            "git -c user.name=a -c user.email=a@example.invalid commit -qm first"
        ))
        shutil.copytree("a", os.environ["TMPDIR"] + "/d", symlinks=True)
        shutil.copy2("a/x", "e"), shutil.copy("a/x", "f")
        seen = lambda path: (os.stat(path).st_mode, os.stat(path).st_mtime)
        copies = ["b/x", "c/a/x", os.environ["TMPDIR"] + "/d/x", "e"]
        assert set(map(seen, copies)) == {(seen("f")[0], 1)} and seen("y") == (0o100741, 1)
    """
    with rig(simple(root)) as task:
        works(task, code)


@pytest.mark.parametrize("public", ['run = "python train.py"', COLD], ids=["warm", "cold"])
def test_workers_share_memory_and_descriptors(root, both_ways, public):
    code = """
        import multiprocessing, os
        from multiprocessing import reduction, shared_memory

        def load(name, queue, finished):  # as PyTorch's workers pass a tensor
            block = shared_memory.SharedMemory(name)
            block.buf[0] += 1
            block.close()
            fd = os.open(f"/dev/shm/{name}_torch", os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW)
            os.unlink(f"/dev/shm/{name}_torch")
            os.write(fd, b"batch")
            queue.put(reduction.DupFd(fd))
            finished.acquire()

        if __name__ == "__main__":
            block = shared_memory.SharedMemory(create=True, size=8)
            for method in ("fork", "spawn", "forkserver"):
                context = multiprocessing.get_context(method)
                queue, finished = context.Queue(), context.Semaphore(0)
                (worker := context.Process(target=load, args=(block.name, queue, finished))).start()
                assert os.pread(queue.get().detach(), 9, 0) == b"batch"
                finished.release(), worker.join()
            with context.Manager() as manager, context.Pool(2) as pool:
                assert pool.map(len, [manager.list([1, 2])] * 9) == [2] * 9
            assert block.buf[0] == 3
            block.close(), block.unlink()
    """
    with rig(simple(root, public=public)) as task:
        works(task, code)


def test_joblib_maps_large_arrays_for_its_workers(root, both_ways):
    code = """
        import joblib, numpy
        run = joblib.Parallel(2, temp_folder="/dev/shm")
        big = numpy.ones(1 << 18)
        assert run(joblib.delayed(lambda a: (type(a), a.sum()))(big) for _ in "ab") == [(numpy.memmap, 1 << 18)] * 2
    """
    with rig(simple(root)) as task:
        works(task, code)


@pytest.fixture
def shm():
    """A fresh name in /dev/shm."""
    yield (path := Path("/dev/shm", f"jumar-test-{uuid.uuid4().hex}"))
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def test_another_programs_shared_memory_is_out_of_reach(root, shm, both_ways):
    shm.write_text("theirs")
    before = shm.stat().st_ctime_ns
    reaches = [
        *("open(path).read()", "open(path, 'r+')", "os.remove(path)", "os.chmod(path, 0)"),
        *("os.rename(path, path + '2')", "os.link(path, path + '2')", "os.truncate(path, 0)"),
        *("SharedMemory(name)", "os.symlink(path, 'link'); open('link', 'r+')"),
        "os.mkdir(path + '3'); os.symlink('..', path + '3/up'); os.remove(f'{path}3/up/{name}')",
        "os.symlink('/dev/shm', path + '3/real'); os.remove(f'{path}3/real/{name}')",
    ]
    with rig(simple(root)) as task:
        found = allowed(task, reaches, f"path, name = '{shm}', '{shm.name}'")
        assert found == []
        allowed(task, ["open(path, 'w').write('x')", "os.remove(path)"], f"path = '{shm}'")
    assert (shm.read_text(), shm.stat().st_ctime_ns) == ("theirs", before)


def test_what_it_leaves_in_dev_shm_is_its_own_and_ends_with_it(root, shm, both_ways):
    code = f"""
        import os, subprocess, tempfile
        assert not os.path.lexists("{shm}")
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, tempfile.TemporaryFile(dir="/dev/shm"):
            open(folder + "/a", "w").write("a")
            os.rename(folder + "/a", "{shm}")
        assert open("{shm}").read() == "a" and not os.path.lexists(folder)
        subprocess.run("rm {shm} && mkdir -p {shm}/a/b && touch {shm}/a/b/c && chmod 0 {shm}/a", shell=True, check=True)
        print(os.path.realpath("{shm}"))
    """
    with rig(simple(root)) as task:
        for _ in range(2):
            outcome = task.trial(dedent(code) + "print('loss: 1')")
            assert outcome.status == "ok", outcome.log
            real = Path(outcome.log.split()[0])
            assert not os.path.lexists(shm)
            assert real == shm or not real.parent.exists()


def test_only_abandoned_folders_are_swept_from_dev_shm(no_namespaces):
    with ExitStack() as stack:
        made = [tempfile.mkdtemp(prefix="jumar-shm-", dir="/dev/shm") for _ in range(2)]
        stack.callback(os.close, lock := os.open(made[0], 0))
        fcntl.flock(lock, fcntl.LOCK_EX)
        for folder in made:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            os.utime(folder, (0, 0))
        stack.callback((spawner := SandboxedRunner()).close)
        assert (spawner.support.problem, spawner.support.namespaces) == (None, False)
        until(lambda: not os.path.exists(made[1]))  # another test's spawner may be at it
        assert os.path.exists(made[0])


def test_a_share_in_dev_shm_is_read_only(root, shm, both_ways):
    file = write(shm, {"file": "data"}) / "file"
    with rig(simple(root, top=f'share = ["{shm}"]')) as task:
        uses = ["open(path).read()", "os.chmod(path, 0)", "os.remove(path)", "open(path, 'a')"]
        assert allowed(task, uses, f"path = '{file}'") == uses[:1]


def test_system_v_memory_is_its_own(root, both_ways):
    libc, key = ctypes.CDLL(None), uuid.uuid4().int % (1 << 30) + 1
    while (theirs := libc.shmget(key, 4096, 0o3600)) < 64:  # or a trial's own might have that id
        assert libc.shmctl(theirs, 0, None) == 0
    code = f"""
        import ctypes
        libc = ctypes.CDLL(None)
        assert libc.shmget({key}, 0, 0) == libc.shmctl({theirs}, 0, None) == -1
        own = libc.shmget({key}, 4096, 0o3600)
        assert libc.shmget({key}, 0, 0) == own >= 0 and libc.shmat(own, None, 0) != -1
        assert libc.semop(libc.semget(0, 1, 0o600), bytes(6), 1) == 0
    """
    try:
        with rig(simple(root)) as task:
            works(task, code)
            works(task, code)
    finally:
        assert libc.shmctl(theirs, 0, None) == 0


@pytest.fixture(params=["as this system is", "no namespaces", "the broker alone"])
def three_ways(request, monkeypatch):
    """The last is as on a kernel whose Landlock knows nothing of sockets."""
    if request.param != "as this system is":
        request.getfixturevalue("no_namespaces")
    if request.param == "the broker alone":
        old = "from jumar._sandbox import linux; linux.keep_to_own_sockets = len"
        docker.before_each_spawner(monkeypatch, old)


@pytest.fixture
def listeners():
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())

        def listen(kind, abstract=False):
            listener = stack.enter_context(socket.socket(socket.AF_UNIX, kind))
            listener.bind(("\0" if abstract else f"{folder}/") + uuid.uuid4().hex)
            if kind != socket.SOCK_DGRAM:
                listener.listen()
            return listener

        yield listen


def test_no_socket_outside_can_be_reached(root, three_ways, listeners):
    kinds = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET, socket.SOCK_DGRAM)
    with rig(simple(root, top="network = true", public=COLD)) as task:
        system = task.parts.measure._slots[0].runner.support
        forms = (
            (False, True) if nono_py.detect_abi().has_scoping or not system.namespaces else (False,)
        )
        outside, ways = [listeners(kind, abstract) for kind in kinds for abstract in forms], []
        for number, listener in enumerate(outside):
            new, name = f"socket.socket(1, {listener.type:d})", listener.getsockname()
            ways += [f"{new}.connect({name!r})", f"{new}.sendto(b'x', {name!r})"]
            ways += [f"socket.socketpair(1, 2)[0].sendmsg([b'x'], [], 0, {name!r})"]
            if isinstance(name, str):
                ways += [f"os.symlink({name!r}, '{number}'); {new}.connect('{number}')"]
                ways += [f"{new}.bind({name + '2'!r})"]
            else:  # each kind of socket has its own abstract names
                other = f"(own := socket.socket(1, {1 + (listener.type == 1)}))"
                ways += [f"{other}.bind({name!r}); {new}.connect({name!r})"]
        assert allowed(task, ways) == []
    assert select.select(outside, [], [], 0)[0] == []


def test_its_own_sockets_work(root, three_ways):
    code = """
        import ctypes, os, socket, threading, uuid
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # as a program that guards its memory does
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET, socket.SOCK_DGRAM):
            for name in (f"{kind:d}", os.environ["TMPDIR"] + f"/{kind:d}", b"\\0" + uuid.uuid4().hex.encode()):
                server, client = socket.socket(socket.AF_UNIX, kind), socket.socket(socket.AF_UNIX, kind)
                server.bind(name)
                assert server.getsockname() == name
                if kind == socket.SOCK_DGRAM:
                    client.bind("")
                    client.sendto(b"a", name)
                    server.sendmsg([b"b"], [], 0, server.recvfrom(1)[1])
                    assert client.recv(1) == b"b"
                else:
                    server.listen(0)
                client.connect(name)
                assert os.get_blocking(client.fileno()) and not client.get_inheritable()
                client.send(b"c")
                assert (server if kind == socket.SOCK_DGRAM else server.accept()[0]).recv(1) == b"c"
        server = socket.create_server("busy", family=socket.AF_UNIX, backlog=0)
        callers = [threading.Thread(target=socket.socket(socket.AF_UNIX).connect, args=["busy"]) for _ in range(9)]
        [caller.start() for caller in callers], [server.accept() for _ in callers]
    """
    with rig(simple(root, public=COLD)) as task:
        works(task, code)


def test_swapping_an_argument_after_the_check_gains_nothing(root, tmp_path, three_ways, listeners):
    listener, file = listeners(socket.SOCK_STREAM), write(tmp_path, {"file": ""}) / "file"
    before = file.stat().st_ctime_ns
    code = f"""
        import ctypes, mmap, os, socket
        libc, memory = ctypes.CDLL(None), mmap.mmap(-1, 4096)
        address, path = ((ctypes.c_char * 110).from_buffer(memory, at) for at in (0, 110))
        open("own", "w")
        if os.fork() == 0:
            while True:
                address.raw, path.value = b"\\1\\0{listener.getsockname()}\\0", b"{file}"
                address.raw, path.value = b"\\2\\0", b"own"
        for _ in range(2000):
            libc.chmod(path, 0o700)
            with socket.socket(socket.AF_UNIX) as client:
                libc.connect(client.fileno(), address, 110)
    """
    with rig(simple(root, public=COLD)) as task:
        works(task, code)
    assert (file.stat().st_ctime_ns, select.select([listener], [], [], 0)[0]) == (before, [])


def test_a_system_with_no_way_to_close_these_is_refused(root, no_namespaces, monkeypatch):
    old = "from jumar._sandbox.broker import seccomp; seccomp._NEW_LISTENER = 1 << 30"
    docker.before_each_spawner(monkeypatch, old)
    with rig(simple(root)) as task, pytest.raises(InputError, match=r"no mount namespace.*seccomp"):
        task.parts.measure.verify(task.meter)


@pytest.mark.parametrize("more", ["", "linux._libc.memfd_create = lambda *_: -1"])
def test_a_python_built_on_an_old_system_starts_trials_warm(root, both_ways, monkeypatch, more):
    names = "memfd_create pidfd_open unshare setns eventfd getrandom copy_file_range splice"
    lacking = f"import os; [vars(os).pop(name, 0) for name in {names.split()}]"
    docker.before_each_spawner(monkeypatch, f"{lacking}\nfrom jumar._sandbox import linux\n{more}")
    with rig(simple(root)) as task:
        works(task, "import sys\nassert 'SavedState' in repr(sys.meta_path[0])")
