"""The interpreters and compilers that a task's commands need, and the variables that find them."""

import ast
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError

_HARMLESS = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|LD_LIBRARY_PATH|LIBRARY_PATH|CPATH|PKG_CONFIG_PATH"
    r"|CUDA_HOME|CUDA_PATH|JAVA_HOME|GOROOT|CONDA_PREFIX|RUSTUP_TOOLCHAIN|HF_HOME|HF_HUB_CACHE"
    r"|OPENBLAS_(CORETYPE|L2_SIZE)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|CUDA_DEVICE_ORDER"
)
_FOLDER_VARIABLES = (
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "CUDA_PATH",
    "JAVA_HOME",
    "GOROOT",
    "RUSTUP_HOME",
)
_BESIDE_BIN = ("bin", "lib", "lib64", "libexec", "include")
_CREDENTIALS = ("credentials", "credentials.toml", ".condarc", "condarc", "pip.conf", "etc/npmrc")
_PROBE = """
import sys
del sys.path[0]
import site
mapped = [p for n, m in list(sys.modules.items()) if n.startswith("__editable__")
          for p in getattr(m, "MAPPING", {}).values()]
user = getattr(site, "USER_BASE", None) if getattr(site, "ENABLE_USER_SITE", 0) else None
base = getattr(sys, "base_prefix", sys.prefix)
print(repr((sys.executable, sys.prefix, base, sys.path, mapped, user)))
"""


@dataclass(frozen=True)
class Python:
    executable: Path
    prefix: Path
    base: Path
    path: list[Path]
    """Where it imports from, editable installs included."""
    user_base: str | None

    @classmethod
    def probe(cls, command: str, root: Path) -> "Python":
        """Ask the interpreter itself, in the task's folder: `command` may be a pyenv shim."""
        try:
            done = subprocess.run(
                [command, "-B", "-c", _PROBE], cwd=root, capture_output=True, text=True, check=True
            )
            found = ast.literal_eval(done.stdout.splitlines()[-1])
        except (OSError, subprocess.CalledProcessError, SyntaxError, IndexError) as error:
            detail = getattr(error, "stderr", None) or str(error)
            raise InputError(
                f"{command} does not start: {detail.strip()[-500:]}\n"
                'Mend it, or name another in jumar.toml: python = "path/to/python".'
            ) from None
        executable, prefix, base, path, mapped, user_base = found
        folders = [*(root / entry for entry in path), *(Path(entry).parent for entry in mapped)]
        return cls(Path(executable), Path(prefix), Path(base), folders, user_base)

    @property
    def readable(self) -> list[Path]:
        real = self.executable.resolve()
        homes = [home for home in (self.prefix, self.base) if not _is_personal(home)]
        return [*homes, *_installation(self.executable), *_installation(real), real, *self.path]


def find_python(root: Path, named: str | None) -> Python | None:
    """The one that the task names, else its own `.venv`, else the first on the PATH."""
    if named:
        local = root / os.path.expanduser(named)
        return Python.probe(str(local) if "/" in named else named, root)
    own = root / ".venv/bin/python"
    if os.path.lexists(own):
        return Python.probe(str(own), root)
    command = shutil.which("python") or shutil.which("python3")
    return Python.probe(command, root) if command else None


def harmless_variables() -> dict[str, str]:
    """Those that describe the machine, and hold no secret."""
    return {name: value for name, value in os.environ.items() if _HARMLESS.fullmatch(name)}


def toolchain_variables(python: Python | None) -> dict[str, str]:
    """What tools would otherwise find through the user's HOME, or build for themselves."""
    variables = {}
    if (rustup := Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")).is_dir():
        variables["RUSTUP_HOME"] = str(rustup)
    if python and python.user_base:
        variables["PYTHONUSERBASE"] = python.user_base
    if python and python.prefix != python.base:
        variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(python.prefix))
    return variables


def program_paths(commands: Iterable[str], variables: Mapping[str, str]) -> Iterator[Path]:
    """The PATH's folders and what was installed with them; never their owners' settings."""
    for folder in variables["PATH"].split(os.pathsep):
        yield from _installation(Path(folder, "program"))
    for word in _words(commands):
        if (found := shutil.which(word, path=variables["PATH"])) and os.path.isabs(found):
            program = Path(found)
            yield from (program, *_installation(program), *_installation(program.resolve()))
    for name in _FOLDER_VARIABLES:
        yield from (Path(p) for p in variables.get(name, "").split(os.pathsep) if os.path.isabs(p))
    yield from _cargo_files()


def credentials(python: Python | None) -> list[Path]:
    """Files inside toolchains that may hold a registry's password."""
    own = [python.prefix, python.base] if python else []
    homes = [_cargo_home(), Path("/usr"), Path("/usr/local"), *own]
    files = (home / name for home in homes for name in _CREDENTIALS)
    return [file.resolve() for file in files if os.path.exists(file)]


def populate_home(home: Path) -> None:
    """Give a private HOME the crates that cargo has already downloaded."""
    cargo = home / ".cargo"
    for source in _cargo_files():
        cargo.mkdir(exist_ok=True)
        if not cargo.is_symlink() and not os.path.lexists(cargo / source.name):
            (cargo / source.name).symlink_to(source)


def search_path(python: Python | None, commands: Iterable[str], root: Path, links: Path) -> str:
    """The user's PATH, with the task's interpreter first under both of its names.

    pyenv's shims need its settings and its scripts, so what they lead to is put before them.
    """
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    first = []
    if python:
        home = python.executable.parent
        if python.prefix != python.base or str(home) not in folders:
            first.append(str(home))
        names = [home / name for name in ("python", "python3")]
        if not first or not all(n.exists() and n.samefile(python.executable) for n in names):
            links.mkdir(exist_ok=True)
            first.insert(0, str(links))
            for name in names:  # a script, since a link would lose a virtual environment
                script = links / name.name
                script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python.executable))} "$@"\n')
                script.chmod(0o755)
    for word in _words(commands):
        shim = Path(shutil.which(word, path=os.pathsep.join([*first, *folders])) or "")
        if shim.parent.name != "shims":
            continue
        if pyenv := shutil.which("pyenv", path=f"{shim.parents[1]}/bin:{os.environ['PATH']}"):
            found = subprocess.run(
                [pyenv, "which", word], cwd=root, capture_output=True, text=True, check=False
            )
            first += [os.path.dirname(found.stdout.strip())] * (found.returncode == 0)
    return os.pathsep.join(dict.fromkeys([*first, *folders]))


def _words(commands: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[\w./+-]+", " ".join(commands))))


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _cargo_files() -> list[Path]:
    """Its settings say where the crates came from; they are shared if they hold no secret."""
    files = [_cargo_home() / name for name in ("registry", "git")]
    settings = _cargo_home() / "config.toml"
    if os.path.isfile(settings) and not re.search(rb"token|://[^/\s]*@", settings.read_bytes()):
        files.append(settings)
    return [file for file in files if os.path.exists(file)]


def _installation(program: Path) -> list[Path]:
    folder, prefix = program.parent, program.parent.parent
    if folder.name not in ("bin", "sbin", "shims"):
        return []
    beside = [prefix / name for name in (*_BESIDE_BIN, "pyvenv.cfg")]
    return [folder, *beside] if _is_personal(prefix) else [folder, *beside, prefix / "share"]


def _is_personal(folder: Path) -> bool:
    """`~/.local/share` holds keyrings and histories, beside what was installed there."""
    return folder in (Path("/"), Path.home(), Path.home() / ".local")
