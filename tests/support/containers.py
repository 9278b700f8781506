"""Real, rootless podman: as an ordinary user, in a network namespace that has only loopback.

`python containers.py HOME COMMAND...` runs a command so. Its image, `IMAGE`, is made of this
machine's own programs, so that no registry is needed.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

INSIDE = "JUMAR_TEST_PODMAN" in os.environ
IMAGE, NOBODY = "localhost/base:1", 65534
NAMESPACES = ["unshare", "-n", "-m", "-p", "-f", "--mount-proc", "--kill-child"]
PROGRAMS = "sh bash awk cat chmod cp ln ls mkdir rm sed sleep touch python3"
SETTINGS = {
    "CONTAINERS_REGISTRIES_CONF": "",
    "CONTAINERS_STORAGE_CONF": """
        [storage]
        driver = "overlay"
        graphroot = "{home}/storage"
        runroot = "{home}/run/storage"
        [storage.options.overlay]
        ignore_chown_errors = "true"
        """,
    "CONTAINERS_CONF": """
        [containers]
        default_sysctls = []
        default_ulimits = []
        netns = "none"
        [network]
        network_backend = "cni"
        network_config_dir = "{home}/networks"
        [engine]
        cgroup_manager = "cgroupfs"
        events_logger = "file"
        runtime = "runc"
        lock_type = "file"
        """,
}


def why_not():
    for program in ("podman", "runc", "ip", "unshare", "/usr/bin/python3"):
        if not shutil.which(program):
            return f"{program} is not installed."
    if os.geteuid() or subprocess.run([*NAMESPACES, "true"]).returncode:
        return "podman is started only in namespaces of its own, and it takes root to make them."
    return None


def command(home, *words):
    return [*NAMESPACES, sys.executable, __file__, str(home), *map(str, words)]


def containers():
    return subprocess.check_output(["podman", "ps", "--all", "--quiet"], text=True).split()


def _pack(archive):
    files = [shutil.which(name, path="/usr/bin:/bin") for name in PROGRAMS.split()]
    ask = "import os; print(os.path.dirname(os.__file__))"
    library = subprocess.check_output(["/usr/bin/python3", "-c", ask], text=True).strip()
    linked = subprocess.check_output(["ldd", *files, *Path(library).glob("lib-dynload/*.so")])
    with tarfile.open(archive, "w", dereference=True) as tar:
        for path in {*files, "/bin/sh", "/bin/bash", *re.findall(r"(/\S+) \(0x", linked.decode())}:
            tar.add(path)
        unused = re.compile(r"/(config-[^/]*|test|dist-packages)$")
        tar.add(library, filter=lambda one: None if unused.search(one.name) else one)
        tar.add("/tmp", recursive=False)


def _open_the_way(paths, spare):
    """Python may lie in a folder that only root can enter. Only this namespace sees the change."""
    shut = {p: f for p in paths for f in p.parents if not f.stat().st_mode & 0o001}
    for number, path in enumerate(shut):
        (spare / str(number)).mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "--bind", path, spare / str(number)], check=True)
    for folder in {*shut.values()}:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", folder], check=True)
    for number, path in enumerate(shut):
        path.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", "--move", spare / str(number), path], check=True)


def main(home, *words):
    home = Path(home)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    needed = [sys.base_prefix, sys.prefix, Path(__file__).parents[2]]
    _open_the_way([Path(path).resolve() for path in needed], home / "mounts")
    shutil.rmtree(home / "run", ignore_errors=True)
    for folder in (home, *(home / name for name in ("tmp", "run", "networks"))):
        folder.mkdir(exist_ok=True)
        os.chown(folder, NOBODY, NOBODY)
    for name, text in SETTINGS.items():
        (home / name).write_text(text.format(home=home))
    own = {"HOME": home, "TMPDIR": home / "tmp", "XDG_RUNTIME_DIR": home / "run"}
    own |= {name: home / name for name in SETTINGS}
    path = f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/bin"
    variables = {**own, "PATH": path, "LANG": "C.UTF-8", "JUMAR_TEST_PODMAN": "1"}
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": variables}
    if not (home / "storage").exists():
        _pack(home / "base.tar")
        subprocess.run(
            ["podman", "import", "-q", home / "base.tar", IMAGE], check=True, cwd="/", **user
        )
    return subprocess.run(words, **user).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
