"""Runs a notebook's cells in order, in the task's own Python. It needs no Jupyter.

Line numbers are those of the script that agents see. Stored outputs are never read.
"""

from __future__ import annotations

import ast
import asyncio
import builtins
import contextlib
import inspect
import io
import linecache
import numbers
import os
import re
import runpy
import shlex
import subprocess
import sys
import traceback
import types
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jumar._project.notebook import cells
else:
    import jumar_cells as cells

# These install, draw or inspect, and so have nothing to do in a trial.
_IDLE = re.compile(
    r"pip3?|conda|uv|matplotlib|config|(?:re)?load_ext|autoreload|aimport|autosave|tensorboard"
    r"|watermark|precision|who|whos|xmode|pdb|history|lsmagic|pinfo|html|HTML|javascript|js"
    r"|latex|markdown|svg"
)
_INSTALLS = re.compile(
    r"(?:\S+ -m |uv |sudo )?(?:pip3?|conda|mamba|apt|apt-get) +(?:-\S+ +)*install"
)
_OPTIONS = re.compile(r"^(?:-[nrp] ?\d+ +|-[a-z] +)*")


class Shell:
    """What `get_ipython()` gives."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.user_ns = names

    def run_cell(self, line: str) -> None:
        """One line of IPython's own syntax."""
        local = sys._getframe(1).f_locals
        found = re.match(r"(?s)(?:([\w, ]+?) *= *(?=[%!]))?([%!]*)(.*)", line.replace("\\\n", " "))
        assert found
        target, sign, rest = found.groups()
        name, _, arguments = rest.partition(" ")
        if sign == "%" and name in ("time", "timeit", "prun"):
            code = _OPTIONS.sub("", arguments.strip())
            exec(f"{target} = {code}" if target else code, self.user_ns, local)
        elif "!" in sign and target:
            self.user_ns[target] = subprocess.getoutput(self._expanded(rest, local)).splitlines()
        elif "!" in sign:
            self.system(self._expanded(rest, local))
        elif sign or "?" not in (rest[0], rest.rstrip()[-1]):
            value = self.run_line_magic(name, self._expanded(arguments.strip(), local))
            self.user_ns.update({target: value} if target else {})

    def system(self, line: str) -> None:
        """As in Jupyter, a command that fails does not end the notebook."""
        if not _INSTALLS.match(line.strip()):
            subprocess.call(line, shell=True)

    def run_line_magic(self, name: str, line: str) -> str | None:
        if name == "pwd":
            return os.getcwd()
        if name == "cd":
            os.chdir(os.path.expanduser(line.strip("'\"") or "~"))
        elif name in ("env", "set_env"):
            variable, *value = re.split(r"\s*=\s*|\s+", line, maxsplit=1)
            os.environ.update({variable: value[0]} if value else {})
            return os.environ.get(variable)
        elif name == "run":
            self._run_file(shlex.split(_OPTIONS.sub("", line)))
        elif name in ("ls", "cat", "cp", "mv", "rm", "mkdir", "rmdir", "system", "sx"):
            self.system(line if name in ("system", "sx") else f"{name} {line}")
        elif not _IDLE.fullmatch(name):
            raise NotImplementedError(f"Jumar cannot run %{name}. Write it as plain Python.")
        return None

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file"):
            *flags, path = shlex.split(self._expanded(line, {}))
            with open(path, "a" if flags else "w", encoding="utf-8") as file:
                file.write(body)
        elif name in ("bash", "sh", "shell", "script", "python", "python3"):
            program = shlex.split(line) if name == "script" else [name.replace("shell", "bash")]
            subprocess.run(program, input=body.encode(), check="--no-raise-error" not in line)
        elif not _IDLE.fullmatch(name):
            raise NotImplementedError(f"Jumar cannot run %%{name}. Write it as plain Python.")

    def run_notebook(self, path: Path) -> None:
        script, name = cells.as_script(path.read_bytes()), str(path.absolute())
        linecache.cache[name] = len(script), None, [f"{s}\n" for s in script.split("\n")], name
        before = 0
        for block in cells.blocks(script):
            marker = cells.MARKER.match(block)
            assert marker
            magic, _, line = (marker[2] or "")[2:].partition(" ")
            if not cells.is_commented(marker[1], marker[2]):
                with contextlib.redirect_stdout(
                    io.StringIO() if magic == "capture" else sys.stdout
                ):
                    self._run_code("\n" * before + block, name)
            elif magic:
                self.run_cell_magic(magic, line, cells.uncommented(block[marker.end() + 1 :]))
            before += block.count("\n") + 1

    def _run_code(self, code: str, file: str) -> None:
        """A last expression is shown, as in Jupyter. A variable that is a number gets its name."""
        body = ast.parse(code, file).body
        last = body[-1].value if body and isinstance(body[-1], ast.Expr) else None
        self._evaluate(ast.Module(body[:-1] if last else body, []), file, "exec")
        value = last and self._evaluate(ast.Expression(last), file, "eval")
        if value is not None and not code.rstrip().endswith(";"):
            named = isinstance(last, ast.Name) and isinstance(value, numbers.Real)
            print(f"{vars(last)['id']}: {value}" if named else repr(value))

    def _evaluate(self, tree: Any, file: str, mode: str) -> Any:
        code = compile(tree, file, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, self.user_ns)
        return asyncio.run(value) if code.co_flags & inspect.CO_COROUTINE else value

    def _run_file(self, words: list[str]) -> None:
        if words[0].endswith(".ipynb"):
            return self.run_notebook(Path(words[0]))
        before, sys.argv = sys.argv, words
        self.user_ns.update(runpy.run_path(words[0], self.user_ns, "__main__"))
        sys.argv = before
        return None

    def _expanded(self, line: str, local: dict[str, Any]) -> str:
        """`{x}` and `$x` are Python's, if it knows them."""

        def value(found: re.Match[str]) -> str:
            with contextlib.suppress(Exception):
                return str(eval(found[1] or found[2], self.user_ns, local))
            return found[0]

        return re.sub(r"(?<!\$)\{([^{}]+)\}|\$([A-Za-z_]\w*)", value, line)


def main() -> None:
    path = Path(sys.argv[1]).absolute()
    os.chdir(path.parent)
    sys.path[0], sys.argv = "", [path.name]
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    shell = Shell(vars(module))
    vars(module)["get_ipython"] = lambda: shell
    vars(builtins)["display"] = lambda *shown, **_: print(*map(repr, shown), sep="\n")
    try:
        shell.run_notebook(path)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
