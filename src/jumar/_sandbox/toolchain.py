"""The interpreters and compilers that a task's commands need, and the variables that find them."""

import ast
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError

_HARMLESS = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|LD_LIBRARY_PATH|LIBRARY_PATH|CPATH|PKG_CONFIG_PATH"
    r"|CUDA_HOME|CUDA_PATH|JAVA_HOME|GOROOT|CONDA_PREFIX|RUSTUP_TOOLCHAIN"
    r"|OPENBLAS_(CORETYPE|L2_SIZE)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
)
_FOLDER_VARIABLES = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "JAVA_HOME", "GOROOT")
_BESIDE_BIN = ("bin", "lib", "lib64", "libexec", "include")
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
    command = (
        str(own) if os.path.lexists(own) else shutil.which("python") or shutil.which("python3")
    )
    return Python.probe(command, root) if command else None


def harmless_variables() -> dict[str, str]:
    """Those that describe the machine, and hold no secret."""
    return {name: value for name, value in os.environ.items() if _HARMLESS.fullmatch(name)}


def tool_paths(commands: Iterable[str], variables: Mapping[str, str]) -> Iterator[Path]:
    """The PATH's folders and what was installed with them; never their owners' settings."""
    for folder in os.get_exec_path():
        if os.path.isabs(folder):
            yield from _installation(Path(folder, "program"))
    for word in re.findall(r"[\w./+-]+", " ".join(commands)):
        if (found := shutil.which(word)) and os.path.isabs(found):
            yield from (
                Path(found),
                *_installation(Path(found)),
                *_installation(Path(found).resolve()),
            )
    for name in _FOLDER_VARIABLES:
        yield from (Path(p) for p in variables.get(name, "").split(os.pathsep) if os.path.isabs(p))


def _installation(program: Path) -> list[Path]:
    folder, prefix = program.parent, program.parent.parent
    if folder.name not in ("bin", "sbin", "shims"):
        return []
    beside = [prefix / name for name in (*_BESIDE_BIN, "pyvenv.cfg")]
    return [folder, *beside] if _is_personal(prefix) else [folder, *beside, prefix / "share"]


def _is_personal(folder: Path) -> bool:
    """`~/.local/share` holds keyrings and histories, beside what was installed there."""
    return folder in (Path("/"), Path.home(), Path.home() / ".local")
