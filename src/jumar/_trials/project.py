"""The task's folder as a model may see it: source as text, and data by size and shape."""

import ast
import mmap
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from jumar._kernel.edits.apply import MAX_FILE_BYTES
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME
from jumar._project.file_roles import FileEntry
from jumar._project.line_endings import is_notebook
from jumar._project.notebook.cells import as_script
from jumar._secrets.files import blanked_source
from jumar._text import count
from jumar._trials.environment import TrialEnvironment

_SOURCE = re.compile(
    r".*\.(pyi?|pyx|pxd|ipynb|sh|bash|c|cc|cpp|cxx|cu|cuh|h|hpp|rs|go|[cm]?js|tsx?|java|kt|scala|cs"
    r"|swift|zig|f90|hs|ml|jl|[rR]|rb|lua|cmake|toml|cfg|gin|j2|jinja2?)"
    r"|(.*/)?(Makefile|Dockerfile|CMakeLists\.txt|requirements[\w-]*\.txt|README(\.(md|rst|txt))?)"
)
_SETTINGS = re.compile(r"(?i)(.*(conf|cfg|param|setting).*\.json|(?!(.*/)?data/).*\.ya?ml)")
_LARGEST_SETTINGS, _LARGEST_SEARCHED, _LEAST_QUOTED = 20_000, 256 << 20, 8
_LIBRARIES = """numpy scipy pandas polars scikit-learn xgboost lightgbm catboost statsmodels numba
cython torch torchvision triton lightning jax flax optax tensorflow keras transformers accelerate
peft einops timm networkx sympy ortools cvxpy openai anthropic langchain dspy pytest"""


class TaskProject:
    def __init__(self, environment: TrialEnvironment, *, probes: bool) -> None:
        self._environment, self._snapshot = environment, environment.snapshot
        config = self._snapshot.config
        withheld = re.search(r"(?<!2)>\s*/dev/null", config.public.run)
        self.probes = probes and config.probes and not withheld
        self._texts: dict[str, str] = {}

    def machine(self) -> str:
        config, python = self._snapshot.config, self._environment.python
        cores = int(self._environment.variables["LOKY_MAX_CPU_COUNT"])
        memory = config.public.memory or psutil.virtual_memory().total
        gpus = count(config.gpus, "GPU") if config.gpus else "no GPU"
        said = f"A trial has {count(cores, 'CPU core')}, {gpus}, up to {memory / 2**30:.2g} GB of "
        said += f"memory, and {'the' if config.network else 'no'} network."
        installed = {
            found[1].lower().replace("_", "-"): found[2]
            for folder in (python.path if python else ())
            for path in folder.glob("*.dist-info")
            if (found := re.fullmatch(r"(.+?)-(.+)\.dist-info", path.name))
        }
        if known := [
            f"{name} {installed[name]}" for name in _LIBRARIES.split() if name in installed
        ]:
            said += f" Among its libraries: {', '.join(known)}."
        if names := [
            one.name or str(one.model).partition(":")[2] or str(one.model) for one in config.models
        ]:
            said += f" It may call only these models: {', '.join(names)}."
        return said

    @cached_property
    def _entries(self) -> dict[str, FileEntry]:
        return {
            entry.path: entry
            for entry in self._snapshot.layout.entries
            if entry.role == "frozen" and entry.kind in ("copy", "link", "share")
            if entry.keys != "credential" and entry.path != FILE_NAME
        }

    def paths(self) -> Mapping[str, bool]:
        return self._paths

    @cached_property
    def _paths(self) -> dict[str, bool]:
        config = self._snapshot.config

        def shown(path: str, entry: FileEntry) -> bool:
            if (
                entry.kind != "copy"
                or (size := self._file(path).stat().st_size) > 8 * MAX_FILE_BYTES
            ):
                return False
            settings = _SETTINGS.fullmatch(path) and size <= _LARGEST_SETTINGS
            return bool(
                settings
                or _SOURCE.fullmatch(path)
                or matches(path, [*config.context, *config.show])
            )

        return {path: shown(path, entry) for path, entry in self._entries.items()}

    def text(self, path: str) -> str:
        if path not in self._texts:
            data = (self._snapshot.folder / path).read_bytes()
            text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            if is_notebook(path):  # its outputs may show data
                try:
                    text = as_script(data).encode(errors="replace").decode()
                except ValueError:
                    text = ""
            self._texts[path] = blanked_source(path, text, self._environment.secrets)
        return self._texts[path]

    def describe(self, path: str) -> str:
        if (file := self._file(path)).is_dir():
            return "a folder of data"
        with suppress(OSError, ValueError, SyntaxError, LookupError):
            size = f"{file.stat().st_size:,} bytes"
            return size if self._paths[path] else ", ".join([size, *_shape(file)])
        return "data"

    def without_data(self, output: str) -> str:
        """A line that a probe has copied from a data file is left out."""
        lines = output.split("\n")
        left = {line.strip() for line in lines if len(line.strip()) >= _LEAST_QUOTED}
        room, quoted = _LARGEST_SEARCHED // max(len(left) // 20, 1), set[str]()
        data = (self._file(path) for path, shown in self._paths.items() if not shown)
        for file in sorted(filter(os.path.isfile, data), key=os.path.getsize):
            if (room := room - file.stat().st_size) < 0:
                break
            with (
                suppress(OSError, ValueError),
                file.open("rb") as opened,
                mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as text,
            ):
                quoted |= {
                    line for line in left - quoted if text.find(line.encode(errors="replace")) >= 0
                }
        return "\n".join("[a line of data]" if line.strip() in quoted else line for line in lines)

    def _file(self, path: str) -> Path:
        return self._snapshot.source(self._entries[path])


def _shape(file: Path) -> Iterator[str]:
    with file.open("rb") as opened:
        start = opened.read(1 << 20)
    if start.startswith(b"\x93NUMPY") and (found := re.search(rb"\{.*?\}", start[:4096])):
        header = ast.literal_eval(found[0].decode())
        yield f"shape {header['shape']}"
    elif file.suffix in (".csv", ".tsv", ".jsonl", ".txt") and (lines := start.count(b"\n")):
        whole = file.stat().st_size == len(start)
        yield f"{'' if whole else 'about '}{lines * file.stat().st_size // len(start):,} lines"
        if file.suffix in (".csv", ".tsv"):
            first = start.partition(b"\n")[0]
            yield f"{1 + max(map(first.count, (b',', b';', bytes([9]))))} columns"
