"""Running what a model wrote, in the sandbox: code against a question's tests, or a command."""

import json
import queue
import secrets
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from jumar._hosts.access import AgentHostFactory
from jumar._kernel.errors import InputError
from jumar._project.workspace import remove_tree
from jumar._sandbox.job import Grants, Job, JobResult
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.runner import Runner
from jumar._trials.slots import cores

SECONDS, MEMORY = 10.0, 1 << 30
_LONGEST_COMMAND, _LONGEST_OUTPUT = 100_000, 4000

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
        name = f"passed_{secrets.token_hex(8)}"
        with self.folder({"job.json": json.dumps([name, code, tests])}) as home:
            lines = self._run([sys.executable, "-S", "-c", _RUNNER], home, check, name).lines
        counts = [line.removeprefix(f"{name}: ") for line in lines]
        return min(int(counts[-1]), len(tests)) if counts and counts[-1].isdecimal() else 0

    def shell(self, command: str, home: str, check: Callable[[], None]) -> str:
        """What it printed, and how it ended if that was badly."""
        command = (
            command.replace("\0", "")
            .encode(errors="replace")[:_LONGEST_COMMAND]
            .decode(errors="ignore")
        )
        done = self._run(["/bin/sh", "-c", f"exec 2>&1\n{command}"], home, check)
        output = done.log.replace(home, ".").strip()
        if len(output) > _LONGEST_OUTPUT:
            output = f"{output[:_LONGEST_OUTPUT]}\n[cut short]"
        ending = f"status {done.code}" if done.ending == "exited" else done.ending
        return f"{output}\n[{ending}]".strip() if done.code else output

    @contextmanager
    def folder(self, files: Mapping[str, str]) -> Iterator[str]:
        home = tempfile.mkdtemp(dir=self._scratch)
        try:
            for name, text in files.items():
                Path(home, name).write_text(text, "utf-8")
            yield home
        finally:
            remove_tree(Path(home))

    def _run(self, argv: list[str], home: str, check: Callable[[], None], *watch: str) -> JobResult:
        runner = self._free.get()
        try:
            runner = runner or self._hosts.new_runner()
            if runner.confines and (problem := runner.support.problem):
                raise InputError(f"Code cannot be confined here: {problem}. --no-sandbox goes on.")
            own = {"HOME": home, "TMPDIR": home, "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"}
            job = Job(
                argv=argv,
                cwd=home,
                env={**own, "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"},
                grants=Grants(read=self._hosts.readable, write=[home, *DEVICES]),
                timeout=SECONDS,
                memory=MEMORY,
                watch=[*watch],
            )
            return runner.run(job, check)
        finally:
            self._free.put(runner)

    def close(self) -> None:
        while not self._free.empty():
            if runner := self._free.get():
                runner.close()
