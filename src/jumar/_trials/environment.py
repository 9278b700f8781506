"""The surroundings of a task's commands: what they may read, their variables and their HOME."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME
from jumar._project.file_roles import Role
from jumar._project.snapshot import Snapshot
from jumar._sandbox import toolchain
from jumar._sandbox.paths import grant_except, mirror, system_paths
from jumar._sandbox.toolchain import Python
from jumar._secrets.commands import variables_for
from jumar._secrets.files import STORES, classify, credentials_below, is_private_folder, values_in
from jumar._secrets.text import Secrets
from jumar._trials.python_path import Imports, concealed_copies, projects
from jumar._trials.seeds.orders import SeedHook

_THREADS = (
    *("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("RAYON_NUM_THREADS", "POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
    *("LOKY_MAX_CPU_COUNT", "PYTHON_CPU_COUNT", "NPROC", "GOMAXPROCS"),  # XLA reads NPROC
)
_AHEAD_OF_OPENMP = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
"""Set only if the user has, as they would overrule an OMP_NUM_THREADS in the command."""
_DEFAULTS = {
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",  # so that the log of a trial that is killed has its last lines
    "MPLBACKEND": "agg",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "WANDB_MODE": "offline",
    "CARGO_NET_OFFLINE": "true",
    # Without these, `uv run` would silently build another environment in each workspace.
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
}
_IN_PLACE = ("link", "share", "outside")
_MOST_NAMED = 20


class TrialEnvironment:
    """Worked out once for a run, and shared by all its trials."""

    def __init__(
        self,
        snapshot: Snapshot,
        python: Python | None,
        scratch: Path,
        threads: int,
        elsewhere: Collection[Path] = (),
    ) -> None:
        self.snapshot, self.python = snapshot, python
        root, config, layout = snapshot.root, snapshot.config, snapshot.layout
        self.projects = projects(python, root) if python else []
        self.guarded = [(root / path).resolve() for path in layout.guarded]
        self.variables = self._variables(scratch, threads)
        self._shares = list(self._outer_shares())
        if config.models and (tokenizers := _tokenizers()).is_dir():
            self._shares.append(tokenizers)
            self.variables["TIKTOKEN_CACHE_DIR"] = str(tokenizers)
        libraries = [p for p in self.projects if not p.is_relative_to(root)]
        programs = []
        if not config.container:
            programs = [*system_paths(), *toolchain.program_paths(config.commands, self.variables)]
        self.concealed = concealed_copies(config.conceal, python, programs)
        self.guarded += self.concealed
        above = [folder / name for folder in root.parents for name in (".git", ".jumar", ".env")]
        self._named = self._shared_credentials()
        self._sources = [snapshot.source(e) for e in layout.entries if e.keys == "source"]
        shared = [snapshot.home / e.path for e in layout.entries if e.kind == "share"]
        # The scan looked inside the task's own folders, but not through links.
        links = [path for path in shared if path.resolve() != path]
        found = [
            *(path for folder in [*self._shares, *links] for path in self._unnamed_in(folder, 100)),
            *(path for folder in libraries for path in self._unnamed_in(folder, 1)),
        ]
        own = [(root / path).resolve() for path in layout.credentials]
        stores = [path.resolve() for path in above if os.path.exists(path)]
        secrets = [*stores, *toolchain.credentials(python), *own, *found]
        self._secrets = [path for path in secrets if path not in self._named]
        self.notes = _notes(snapshot, [path for path in found if path.name not in STORES])
        self.secrets = self._values_to_blank()
        # The task's own folder is off limits even where it lies inside /usr, say.
        self.denied = [root, scratch, *self.guarded, *self._secrets, *elsewhere]
        outer = [*programs, *(python.readable if python else []), *self._shares]
        inner = [root / path for path in layout.environments]
        self.readable = [
            *grant_except(outer, self.denied),
            *grant_except(inner, [*self.guarded, *self._secrets]),
            *(str(scratch / name) for name in ("bin", "lib")),
        ]
        self._imports = python and Imports(
            python, snapshot, self.denied, self.concealed, scratch / "lib"
        )
        redraws = config.noise == "seeds" and not config.exact
        self.seed_hook = SeedHook(scratch / "lib") if redraws else None
        self._in_place: dict[tuple[Role, ...], list[str]] = {}

    def in_place(self, roles: tuple[Role, ...]) -> list[str]:
        """Grants for the task's files that a command with these roles reads where they are."""
        if roles not in self._in_place:
            root, layout = self.snapshot.home, self.snapshot.layout
            wanted = [e for e in layout.entries if e.role in roles and e.kind in _IN_PLACE]
            others = [e for e in layout.entries if e.role not in roles and e.kind != "folder"]
            # Any of them may be a link to something else, so what they lead to is checked too.
            denied = [
                (root / path).resolve() for path in (".jumar", ".git", *(e.path for e in others))
            ]
            paths = [(root / entry.path).resolve() for entry in wanted]
            paths = [path for path in paths if path.name not in STORES]
            granted = grant_except(paths, [*denied, *self._secrets])
            if self.snapshot.config.container:  # it lacks the links that lead to them
                places = (root / entry.path for entry in wanted)
                granted += [str(place) for place in places if str(place.resolve()) in granted]
            self._in_place[roles] = granted
        return self._in_place[roles]

    def prepare_command(self, workspace: Path, private: Path) -> dict[str, str]:
        """For one command. `private` is a fresh folder that becomes its HOME and TMPDIR."""
        home, temporary = private / "home", private / "tmp"
        for folder in (private, home, temporary):
            folder.mkdir(parents=True)
        for share in self._shares:  # so that `~/.cache/x` is found by that name
            if share.is_relative_to(Path.home()) and share != Path.home():
                mirror(share, home / share.relative_to(Path.home()), self.denied)
        own = {"TMPDIR": str(temporary)}
        # An image's tools keep their files in its own HOME, which is new for each command too.
        if not self.snapshot.config.container or any(home.iterdir()):
            own["HOME"] = str(home)
        if not self.snapshot.config.container:
            toolchain.populate_home(home)
        return {**self.variables, **own, **self.python_path(workspace)}

    def command_variables(self, line: str) -> dict[str, str]:
        """The secrets that were written in this command. No other command gets them."""
        return variables_for(line, self.snapshot.root)

    def python_path(self, workspace: Path | None) -> dict[str, str]:
        hook = str(self.seed_hook.folder) if self.seed_hook else ""
        path = os.pathsep.join(
            filter(None, [hook, self._imports.path(workspace) if self._imports else ""])
        )
        return {"PYTHONPATH": path} if path else {}

    def _shared_credentials(self) -> list[Path]:
        """The real paths of those that `share` names, and that trials may therefore read."""
        snapshot = self.snapshot
        inner = [snapshot.home / e.path for e in snapshot.layout.entries if e.keys == "credential"]
        outer = [
            p for p in self._shares if is_private_folder(p.name) or (p.is_file() and classify(p))
        ]
        return [path.resolve() for path in (*inner, *outer)]

    def _unnamed_in(self, folder: Path, depth: int) -> Iterator[Path]:
        real = folder.resolve()
        if real in self._named or not real.is_dir():
            return
        if is_private_folder(real.name):
            yield real
        for path, kind in credentials_below(real, depth):
            # A folder with something left out cannot be listed, so a nested clone stays whole.
            nested = path.name in STORES and path.parent != real
            if kind == "source":
                self._sources.append(path)
            elif not nested and path.resolve() not in self._named:
                yield path.resolve()

    def _values_to_blank(self) -> Secrets:
        config = self.snapshot.config
        secrets = config.known_secrets()
        for line in config.commands:
            secrets.add(self.command_variables(line).values())
        for paths, sure in ((self._sources, True), (self._named, False)):
            secrets.add((value for path in paths for value in values_in(path)), sure=sure)
        return secrets

    def _variables(self, scratch: Path, threads: int) -> dict[str, str]:
        config, python = self.snapshot.config, self.python
        limits = {name: str(_at_most(threads, name)) for name in _THREADS}
        limits |= {n: str(_at_most(threads, n)) for n in _AHEAD_OF_OPENMP if n in os.environ}
        passed = {name: os.environ[name] for name in config.env if name in os.environ}
        if config.container:
            return _DEFAULTS | limits | passed
        path = toolchain.search_path(python, config.commands, self.snapshot.home, scratch / "bin")
        machine = toolchain.harmless_variables() | toolchain.toolchain_variables(python)
        return _DEFAULTS | machine | limits | {"PATH": path} | passed

    def _outer_shares(self) -> Iterator[Path]:
        """Shares beyond the task's folder. The others are among the layout's entries."""
        root = self.snapshot.root
        for share in self.snapshot.config.share:
            path = Path(os.path.normpath(root / os.path.expanduser(share)))
            inside = path.is_relative_to(root)
            if path.exists():
                if not inside:
                    yield path
            elif not (inside and any(self.snapshot.home.glob(str(path.relative_to(root))))):
                raise InputError(f"`share` names {share}, which does not exist.")


def _tokenizers() -> Path:
    """Where tiktoken keeps what it has downloaded. LangChain needs it for embeddings."""
    named = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    return Path(named or Path(tempfile.gettempdir(), "data-gym-cache")).absolute()


def _at_most(threads: int, name: str) -> int:
    """A smaller number that the user has exported stands. Most libraries fall back on OpenMP's."""
    given = os.environ.get(name) or os.environ.get("OMP_NUM_THREADS", "") * ("THREADS" in name)
    return min(threads, int(given)) if given.isdecimal() and int(given) else threads


def _notes(snapshot: Snapshot, outer: list[Path]) -> list[str]:
    layout = snapshot.layout
    masked = [e.path for e in layout.entries if e.keys == "settings" and e.path != FILE_NAME]
    groups = {
        "These hold credentials, so trials and agents cannot read them": [
            *layout.credentials,
            *map(str, outer),
        ],
        "These hold keys, so trials and agents get copies with the keys blanked": masked,
    }
    notes = []
    for what, paths in groups.items():
        if paths:
            more = f" and {len(paths) - _MOST_NAMED:,} more" * (len(paths) > _MOST_NAMED)
            notes.append(
                f"{what}: {', '.join(paths[:_MOST_NAMED])}{more}. If the program needs one, name "
                f"it: share = {json.dumps(paths[:1])}"
            )
    return notes
