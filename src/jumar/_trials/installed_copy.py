"""A scorer has no editable files. If it imports them anyway, it gets an installed copy, and so
tests the original whatever the candidate did."""

import re
from pathlib import PurePosixPath

from jumar._kernel.errors import InputError
from jumar._kernel.task import matches
from jumar._sandbox.bytecode import imported_by
from jumar._trials.environment import TrialEnvironment

_TEST_RUNNER = re.compile(r"\b(?:pytest|py\.test|unittest|nose2|tox|nox)\b")
_TESTS = ("**/test*.py", "**/*_test.py", "**/conftest.py")


def refuse_installed_copy(environment: TrialEnvironment) -> None:
    snapshot, config = environment.snapshot, environment.snapshot.config
    scores = [line for name in ("public", "sealed") if (line := config.split(name).score)]
    if not scores or not (installed := _installed(environment)):
        return
    sources = [*scores, *snapshot.reached_from(*scores).values()]
    if any(map(_TEST_RUNNER.search, sources)):
        tests = [path for path in snapshot.layout.paths("frozen") if matches(path, _TESTS)]
        sources += snapshot.reached_from(*tests).values()
    lines = "\n".join(re.sub(r"""(?:-c +["']|; *)""", "\n", source) for source in sources)
    named = [*imported_by([lines]), *re.findall(r"""(?:-m +|import_module\(["'])(\w+)""", lines)]
    for name in sorted(installed.keys() & {name.partition(".")[0] for name in named}):
        raise InputError(
            f"`score` imports {name}, but it has no editable files, so it would test the copy "
            f"installed at {installed[name]} and not the candidate. Run those tests in `run`, with "
            "the library installed by `pip install -e .`; have `score` read only $JUMAR_OUT."
        )


def _installed(environment: TrialEnvironment) -> dict[str, str]:
    """By top-level name: the installed twin of an editable module."""
    root, found = environment.snapshot.root, {}
    paths = environment.python.path if environment.python else []
    libraries = [folder for folder in paths if folder.name.endswith("-packages")]
    packages = {*environment.snapshot.layout.paths("editable", "frozen")}
    for path in map(PurePosixPath, environment.snapshot.layout.paths("editable")):
        for home in (up for up in path.parents if f"{up}/__init__.py" not in packages):
            module = path.relative_to(home)
            for twin in (library / module for library in libraries):
                if path.suffix == ".py" and twin.is_file() and twin.resolve() != root / path:
                    found[module.parts[0].removesuffix(".py")] = str(twin)
    return found
