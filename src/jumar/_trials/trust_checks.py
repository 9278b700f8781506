"""How far this task's trials can be trusted, on this system."""

import re
from collections.abc import Iterator

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.protocols import Meter
from jumar._kernel.task import matches
from jumar._project.file_roles import Role
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import RUN_SEES, SCORE_SEES, lay_out, remove_tree
from jumar._sandbox.bytecode import imported_by
from jumar._trials.commands import Command, Failed, Slot
from jumar._trials.environment import TrialEnvironment
from jumar._trials.python_path import installed_twins

_RUNS_WHAT_IT_LOADS = re.compile(
    r"\b(?:pickle|dill|cloudpickle|joblib)\.loads?\(|read_pickle\(|allow_pickle\s*=\s*True"
    r"|weights_only\s*=\s*False|(?<![\w.])exec\(|exec_module\(|run_path\(|/tests/test\.sh"
)
_TEST_RUNNER = re.compile(r"\b(?:pytest|py\.test|unittest|nose2|tox|nox)\b")
_TESTS = ("**/test*.py", "**/*_test.py", "**/conftest.py")
_LIST = ".jumar-probe"
_TRY_EACH = (
    'while IFS= read -r path; do if true 2>/dev/null < "$path"; then '
    'printf "opened: %s\\n" "$path"; '
    f"fi; done < {_LIST}"
)
_READERS: dict[str, tuple[Role, ...]] = {
    "a candidate": RUN_SEES["public"],
    "a candidate in a sealed trial": RUN_SEES["sealed"],
    "the public scorer": SCORE_SEES["public"],
}


def verify(slot: Slot, meter: Meter) -> list[str]:
    """Raises `InputError` if trials could not be trusted. Returns caveats for the verdict."""
    slot.environment.snapshot.check_links()
    _refuse_installed_copy(slot.environment)
    return [*_about_the_scorer(slot.environment.snapshot), *_about_the_sandbox(slot, meter)]


def _about_the_scorer(snapshot: Snapshot) -> Iterator[str]:
    score = snapshot.config.split("sealed").score
    if snapshot.config.timed:  # Jumar's clock gives the score
        return
    if not score:
        yield (
            "The score comes from a process that ran candidate code, which could have printed any "
            "number. Read the diff, or add a separate `score` command."
        )
        return
    for path, text in snapshot.reached_from(score).items():
        if found := _RUNS_WHAT_IT_LOADS.search(text):
            yield (
                f"The scorer has `{found[0]}` in {path}. If that loads a candidate's output, "
                "it runs candidate code, which could have printed the score. Exchange plain data."
            )
            return


def _about_the_sandbox(slot: Slot, meter: Meter) -> Iterator[str]:
    config = slot.environment.snapshot.config
    if not slot.runner.confines:
        yield (
            "The sandbox was off (--no-sandbox): candidates and the agent could read hidden "
            "and sealed files, change the scorer, and reach the network."
        )
        return
    system = slot.runner.support
    if system.problem:
        raise InputError(
            f"This system cannot confine a process: {system.problem}. The sandbox needs Linux 5.13 "
            "or later with Landlock, or macOS. --no-sandbox goes on without it, and says so in "
            "the verdict."
        )
    if slot.gateway and not (system.ports or system.loopback) and not config.network:
        raise InputError(
            "This kernel cannot open the gateway's port alone; that needs Linux 6.7. To let trials "
            "reach `models` here, open the whole network to them: network = true"
        )
    _check_seal(slot, meter)
    if config.network:
        yield "Trials could use the network (network = true)."
    linked = (p for p in slot.environment.guarded if p.exists() and p.stat().st_nlink > 1)
    if config.share and (path := next(linked, None)):
        yield f"{path.name} has another hard link. In a share, candidates could read that."


def _check_seal(slot: Slot, meter: Meter) -> None:
    """Raises `InputError` if a command can open a hidden or sealed file that is not its own."""
    snapshot = slot.environment.snapshot
    guarded = set(snapshot.layout.guarded)
    packages = [str(package / "__init__.py") for package in slot.environment.concealed]
    for reader, roles in _READERS.items():
        shut = [e for e in snapshot.layout.entries if e.path in guarded and e.role not in roles]
        if not shut and not packages:
            continue
        paths = [str(p) for e in shut for p in (e.path, snapshot.root / e.path, snapshot.source(e))]
        paths += [*packages, str(snapshot.folder.with_name("ledger.sqlite"))]
        if opened := _try_to_open(slot, meter, roles, paths):
            raise InputError(
                f"The seal does not hold: from inside the sandbox, {reader} can read {opened[-1]}. "
                "Move it out of any folder that `share` names or that holds a toolchain."
            )


def _try_to_open(slot: Slot, meter: Meter, roles: tuple[Role, ...], paths: list[str]) -> list[str]:
    workspace = slot.folder / "run"
    lay_out(slot.environment.snapshot, roles, workspace)
    # The list itself comes last: a probe that cannot open even that has proved nothing.
    (workspace / _LIST).write_text("".join(f"{path}\n" for path in [*paths, _LIST]), "utf-8")
    command = Command("probe", _TRY_EACH, workspace, roles, watch=["opened"])
    try:
        *opened, control = ["", *slot.execute(command, meter).lines]
    except Failed as failed:
        opened, control = [], failed.outcome.reason or ""
    finally:
        remove_tree(workspace)
        remove_tree(command.private)
    if control != f"opened: {_LIST}":
        raise JumarError(f"The seal could not be checked: {control or 'the probe opened nothing.'}")
    return [line.removeprefix("opened: ") for line in opened[1:]]


def _refuse_installed_copy(environment: TrialEnvironment) -> None:
    """A scorer has no editable files. If it imports them anyway, it gets an installed copy, and so
    tests the original whatever the candidate did."""
    snapshot, config = environment.snapshot, environment.snapshot.config
    scores = [line for name in ("public", "sealed") if (line := config.split(name).score)]
    if not scores or not (installed := installed_twins(environment.python, snapshot)):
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
