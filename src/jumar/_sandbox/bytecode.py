"""Compiling a program's libraries once, outside the sandbox.

uv installs packages with no bytecode, and a confined process cannot write any. Left so, every trial
would compile numpy or torch afresh, which can take longer than the trial itself.
"""

import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from jumar._sandbox.toolchain import Python, harmless_variables

_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+\(?([\w., \t]*)", re.MULTILINE
)
_TRY_EACH = """
import sys
for name in sys.argv[1:]:
    try:
        __import__(name)
    except BaseException:
        pass
"""
_TIMEOUT_SECONDS = 300


def compile_libraries(python: Python, sources: Iterable[str]) -> None:
    """Import the installed libraries that `sources` name, if they lack bytecode.

    This writes only the `__pycache__` folders that any ordinary use of them would. It runs none of
    the task's own code.
    """
    libraries = [p for p in python.path if re.fullmatch("site-packages|python3.*", p.name)]
    bare = [name for name in sorted(set(imported_by(sources))) if _lacks_bytecode(name, libraries)]
    if bare:
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [python.executable, "-I", "-c", _TRY_EACH, *bare],
                cwd="/",
                env=harmless_variables(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )


def imported_by(sources: Iterable[str]) -> Iterator[str]:
    """The full names of what they import. Some are no modules, but things within them."""
    for source in sources:
        for package, listed in _IMPORT.findall(source):
            names = [part.split()[0] for part in listed.split(",") if part.strip()]
            names = [package, *(f"{package}.{name}" for name in names)] if package else names
            yield from (name for name in names if not name.startswith("."))


def _lacks_bytecode(name: str, libraries: list[Path]) -> bool:
    for library in libraries:
        place = library.joinpath(*name.split("."))
        for file in (place / "__init__.py", place.parent / f"{place.name}.py"):
            if file.is_file():
                return not any(file.parent.glob(f"__pycache__/{file.stem}.*.pyc"))
    return False
