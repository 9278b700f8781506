"""Running a model's code against a question's tests, in the sandbox."""

import json
import queue
import secrets
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.workspace import remove_tree
from jumar._sandbox.job import Grants, Job
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.spawner import Spawner
from jumar._trials.slots import cores

SECONDS, MEMORY = 10.0, 1 << 30

# The count is printed under a name that the answer is not told, so exiting early gains it nothing.
_RUNNER = """
def main():
    import json, os, sys, types
    with open("job.json") as file:
        name, code, tests = json.load(file)
    os.remove("job.json")
    out, write, passed = os.dup(1), os.write, 0
    sys.modules["answer"] = module = types.ModuleType("answer")
    exec(code, vars(module))
    for test in tests:
        try:
            exec(test, dict(vars(module)))
        except BaseException:
            continue
        passed += 1
        write(out, f"\\n{name}: {passed}\\n".encode())
main()
"""


class CodeRunner:
    def __init__(self, readable: list[str] | None, scratch: Path) -> None:
        """`readable` is what the interpreter needs; None turns the sandbox off."""
        self._readable, self._scratch = readable, scratch
        self._free: queue.LifoQueue[Spawner | None] = queue.LifoQueue()
        for _ in range(cores()):  # no more, or a sound answer could run out of time
            self._free.put(None)

    def passed(self, code: str, tests: Sequence[str], check: Callable[[], None]) -> int:
        spawner, home = self._free.get(), tempfile.mkdtemp(dir=self._scratch)
        try:
            spawner = spawner if spawner and spawner.alive else Spawner()
            if self._readable and (problem := spawner.support.problem):
                raise InputError(f"Code cannot be confined here: {problem}. --no-sandbox goes on.")
            name = f"passed_{secrets.token_hex(8)}"
            Path(home, "job.json").write_text(json.dumps([name, code, tests]))
            grants = self._readable and Grants(read=self._readable, write=[home, *DEVICES])
            job = Job(
                argv=[sys.executable, "-S", "-c", _RUNNER],
                cwd=home,
                env={"HOME": home, "TMPDIR": home, "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"},
                grants=grants or None,
                timeout=SECONDS,
                memory=MEMORY,
                watch=[name],
            )
            counts = [line.removeprefix(f"{name}: ") for line in spawner.run(job, check).lines]
            return min(int(counts[-1]), len(tests)) if counts and counts[-1].isdecimal() else 0
        finally:
            remove_tree(Path(home))
            self._free.put(spawner)

    def close(self) -> None:
        while not self._free.empty():
            if spawner := self._free.get():
                spawner.close()
