"""`test`: the original's tests on a candidate's code, or a given change's own tests."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from jumar._kernel.errors import InputError
from jumar._kernel.protocols import Meter, Outcome
from jumar._kernel.task import Task, Version, matches
from jumar._kernel.testing import PASSED
from jumar._project.line_endings import read_text
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import cleared
from jumar._trials.commands import Command, Failed, Slot

TEST_FILES = ("**/test_*", "**/*_test.*", "**/*_tests.*", "**/*.test.*", "**/*.spec.*")
"""A change can add one of these without switching any other test off."""
_TESTS = TEST_FILES + tuple(
    f"**/{name}"
    for name in (
        *("test", "tests", "testdata", "test_data", "spec", "__tests__", "__snapshots__"),
        *("test.*", "tests.*", "conftest.py", "pytest.ini", "pytest.toml", "tox.ini", "noxfile.py"),
        *("pytest.py", "pytest", "unittest.py", "unittest", "doctest.py", "sitecustomize.py"),
    )
)
"""Tests, their data and settings, and what would be imported in their runner's place."""
_RUST_TESTS = re.compile(
    r"^#\[(?:cfg\(test\)|test)\]\n(?:#\[.*\n)*[^\n;]*\{\n(?:.*\n)*?\}$\n?", re.M
)
_WITHIN_CODE = (
    ("doctest", "**", re.compile(r"^ *>>> .*\n(?: *(?!\"\"\"|''')\S.*\n)*", re.M)),
    ("pytest", "**/*.py", re.compile(r"^def test\w*\(.*\n(?:\n*[ \t)].*\n)*", re.M)),
    ("pytest", "**", re.compile(r"^\[tool[.:]pytest.*\n(?:\n*[^[\n].*\n)*", re.M)),
    ("make", "**/[Mm]akefile", re.compile(r"^(?:test|check)\w* *:.*\n(?:\t.*\n)*", re.M)),
)
"""A word of the command, the files, and the tests that such a file may hold among its code."""
_FAILURE = re.compile(
    r"^(?:FAILED |(?:FAIL|ERROR): |ERROR \S+\.py|--- FAIL: |not ok |test \S+ \.\.\. FAILED)"
    r"(?!\(\w+=).*|^\S+:\d+:\w+:FAIL.*|^\s*\d+ - \S+ \((?:Failed|SEGFAULT|Timeout)\)",
    re.M,
)
_COUNT = re.compile(
    r"\b(\d+) passed\b|^Ran (\d+) tests? in|tests failed out of (\d+)|^(\d+) Tests \d+ Failures",
    re.M,
)
_SKIPPED = re.compile(r"^OK \(.*skipped=(\d+)", re.M)


def with_its_tests(candidate: Version, task: Task, snapshot: Snapshot) -> Version:
    """What is built and tested."""
    if task.own_tests is None:
        return _with_original_tests(candidate, task, snapshot)
    files = dict(candidate.files)
    for path in task.own_tests:
        with suppress(FileNotFoundError, InputError):  # `lay_own_tests` sees to those
            files[path] = read_text(snapshot.own_tests / path, path)
    return replace(candidate, files=files)


def lay_own_tests(task: Task, snapshot: Snapshot, workspace: Path) -> None:
    """Byte for byte, as a test's data need not be text."""
    for path in task.own_tests or ():
        source, target = snapshot.own_tests / path, cleared(workspace, path)
        if source.exists():
            shutil.copy2(source, target)


def _with_original_tests(candidate: Version, task: Task, snapshot: Snapshot) -> Version:
    """Raises `Failed` if it changes a test that cannot be put back, as that is among its code."""
    original, line = task.original, task.test or ""
    tests = {path for path in {*original, *candidate.files} if matches(path, _TESTS)}
    tests.update(_only_for_tests(task, snapshot))
    files = {path: text for path, text in candidate.files.items() if path not in tests}
    for path, text in original.items():
        if path in tests:
            files[path] = text
        elif (ours := files.get(path, "")) != text:
            if path.endswith(".rs") and ours:
                files[path] = _with_rust_tests(ours, text)
            elif lost := next(_lost(path, text, ours, line), None):
                reason = f"{path} changes a test, and the tests must stay as they are: {lost[:200]}"
                raise Failed(Outcome(status="test_failed", reason=reason))
    return Version(files, {p: on for p, on in candidate.modes.items() if p not in tests})


def run_tests(command: Command, slot: Slot, meter: Meter) -> Outcome:
    try:
        finished = slot.execute(command, meter)
    except Failed as failed:
        outcome = replace(failed.outcome, status="test_failed", seconds=0.0)
        if failed.outcome.status == "crashed" and (first := _FAILURE.search(outcome.log)):
            outcome = replace(outcome, reason=f"`test` fails: {first[0].strip()[:300]}")
        return outcome
    return Outcome(log=finished.log, metrics={PASSED: _passed(finished.log)})


def _passed(log: str) -> int:
    """By the last summary that has any, as the middle of a long log is left out."""
    counts = [int("".join(groups)[:9]) for groups in _COUNT.findall(log)]
    skipped = int(["0", *_SKIPPED.findall(log)][-1][:9])
    return max(next(filter(None, reversed(counts)), 0) - skipped, 0)


def _only_for_tests(task: Task, snapshot: Snapshot) -> set[str]:
    """Editable files that the command names, such as check.py, and that the program does not."""
    words = re.findall(r"[\w./-]+", task.test or "")
    named = {str(PurePosixPath(word)) for word in words} & task.original.keys()
    program = [line for line in snapshot.config.commands if line != task.test]
    program += [text for path, text in task.original.items() if path not in named]
    return named - {*snapshot.named_by(named, *program)} if named != task.original.keys() else set()


def _with_rust_tests(ours: str, original: str) -> str:
    tests = _RUST_TESTS.findall(original)
    if tests == _RUST_TESTS.findall(ours):
        return ours
    return "\n".join([_RUST_TESTS.sub("", ours), *tests])


def _lost(path: str, original: str, ours: str, line: str) -> Iterator[str]:
    for word, files, pattern in _WITHIN_CODE:
        if word in line and matches(path, [files]):
            kept = {" ".join(test.split()) for test in pattern.findall(f"{ours}\n")}
            for test in pattern.findall(f"{original}\n"):
                if " ".join(test.split()) not in kept:
                    yield test.strip().partition("\n")[0]
