"""Running a model's code against a question's tests, in the sandbox."""

import json
import queue
import secrets
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from jumar._hosts.access import AgentHostFactory
from jumar._kernel.errors import InputError
from jumar._project.workspace import remove_tree
from jumar._sandbox.job import Grants, Job
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.runner import Runner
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
    def __init__(self, hosts: AgentHostFactory, scratch: Path) -> None:
        """The code may read what an agent of these `hosts` may."""
        self._hosts, self._scratch = hosts, scratch
        self._free: queue.LifoQueue[Runner | None] = queue.LifoQueue()
        for _ in range(cores()):  # no more, or a sound answer could run out of time
            self._free.put(None)

    def passed(self, code: str, tests: Sequence[str], check: Callable[[], None]) -> int:
        runner, home = self._free.get(), tempfile.mkdtemp(dir=self._scratch)
        try:
            runner = runner or self._hosts.new_runner()
            if runner.confines and (problem := runner.support.problem):
                raise InputError(f"Code cannot be confined here: {problem}. --no-sandbox goes on.")
            name = f"passed_{secrets.token_hex(8)}"
            Path(home, "job.json").write_text(json.dumps([name, code, tests]))
            job = Job(
                argv=[sys.executable, "-S", "-c", _RUNNER],
                cwd=home,
                env={"HOME": home, "TMPDIR": home, "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"},
                grants=Grants(read=self._hosts.readable, write=[home, *DEVICES]),
                timeout=SECONDS,
                memory=MEMORY,
                watch=[name],
            )
            counts = [line.removeprefix(f"{name}: ") for line in runner.run(job, check).lines]
            return min(int(counts[-1]), len(tests)) if counts and counts[-1].isdecimal() else 0
        finally:
            remove_tree(Path(home))
            self._free.put(runner)

    def close(self) -> None:
        while not self._free.empty():
            if runner := self._free.get():
                runner.close()
