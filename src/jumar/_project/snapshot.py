"""A run's own copy of the task, so that the user may keep working while it goes on."""

import filecmp
import hashlib
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from jumar._kernel.edits.regions import regions
from jumar._kernel.errors import InputError
from jumar._kernel.requirements import Requirement
from jumar._kernel.task import Files, Objective, Task, matches
from jumar._kernel.yardstick.guard import with_guard
from jumar._project.config import FILE_NAME, Config
from jumar._project.file_roles import FileEntry, Layout, no_match
from jumar._project.line_endings import encode_like, read_text
from jumar._project.stamps import content_hash, file_hash, is_executable, stamp
from jumar._secrets.files import MASK, blanked_source, classify, masked

_MOST_CHARACTERS = {"edit": 30_000_000, "context": 2_000_000}
_LARGEST_SOURCE = 200_000
_QUICKLY_CHECKED = 50
_COMPARED_RUNS = 5
_SOURCE = re.compile(
    r".*\.(py|sh|bash|c|cc|cpp|cu|h|hpp|rs|go|js|mjs|ts|java|jl|[rR]|rb|lua|ya?ml|toml|json|cfg|ini)"
)


@dataclass(frozen=True)
class Snapshot:
    root: Path
    """The user's folder."""
    folder: Path
    """Holds the entries of kind `copy`."""
    config: Config
    layout: Layout
    replica: bool = False
    """On a cluster's node, `folder` also holds what would be read in place."""
    _same_content: set[tuple[str, str]] = field(default_factory=set)

    def take(self) -> None:
        """A file that an earlier run has too is stored once, as a hard link to that run's."""
        earlier = self._earlier()
        for entry in self.layout.entries:
            if entry.kind == "copy":
                source, copy = self.root / entry.path, self.folder / entry.path
                copy.parent.mkdir(parents=True, exist_ok=True)
                if entry.keys:
                    copy.write_bytes(masked(source))
                elif any(_link_if_same(source, one / entry.path, copy) for one in earlier):
                    continue
                else:
                    shutil.copyfile(source, copy)
                shutil.copystat(source, copy)

    def _earlier(self) -> list[Path]:
        """The same folder in the latest other runs."""
        for run in self.folder.parents:
            if run.parent.name == "runs":
                others = sorted(run.parent.iterdir(), key=lambda one: (len(one.name), one.name))
                folders = (one / self.folder.relative_to(run) for one in others if one != run)
                return list(filter(Path.is_dir, folders))[: -_COMPARED_RUNS - 1 : -1]
        return []

    @property
    def changeable(self) -> list[str]:
        """The original's files."""
        return self.layout.paths("editable", "changed")

    @property
    def home(self) -> Path:
        """Holds the entries that are read in place."""
        return self.folder if self.replica else self.root

    def source(self, entry: FileEntry) -> Path:
        """Where trials get it from."""
        own = entry.kind == "copy" and not self._needs_its_keys(entry)
        return (self.folder if own else self.home) / entry.path

    def _needs_its_keys(self, entry: FileEntry) -> bool:
        if entry.keys != "source" or self.replica:
            return False
        copy = self.folder / entry.path
        return copy.is_file() and MASK.encode() in copy.read_bytes()

    def original(self, path: str) -> bytes | None:
        """An editable file as it was when the run began; None if a candidate made it."""
        return (self.folder / path).read_bytes() if (self.folder / path).is_file() else None

    @property
    def own_tests(self) -> Path:
        """Holds the files of `Task.own_tests`, but for those that are deleted."""
        return self.folder.with_name("tests")

    def encode(self, files: Files) -> dict[str, bytes]:
        """A candidate's files as they go on disk."""
        return {p: encode_like(text, self.original(p) or b"", p) for p, text in files.items()}

    @cached_property
    def _links(self) -> list[FileEntry]:
        shared = () if self.replica else self.layout.shared
        return [entry for entry in (*self.layout.entries, *shared) if entry.kind == "link"]

    @cached_property
    def _with_keys(self) -> list[FileEntry]:
        return list(filter(self._needs_its_keys, self.layout.entries))

    def check_links(self, *, quickly: bool = False) -> None:
        """`quickly` leaves out what is slow to check: folders, and all but the first files."""
        for entry in self._with_keys:
            file = self.source(entry)
            if not file.is_file() or masked(file) != (self.folder / entry.path).read_bytes():
                raise InputError(
                    f"{entry.path} has changed since the run began. It holds a key, so the run "
                    "keeps no whole copy of it. Restore it, or start a new run."
                )
        for entry in self._links[: _QUICKLY_CHECKED if quickly else None]:
            if quickly and self.source(entry).is_dir():
                continue
            now = (entry.path, stamp(self.source(entry)))
            if now[1] == entry.stamp or now in self._same_content:
                continue
            if entry.content and content_hash(self.source(entry)) == entry.content:
                self._same_content.add(now)
            else:
                raise InputError(
                    f"{entry.path} has changed since the run began. Trials read it in place, as it "
                    "is shared or too large to copy, so their scores would no longer compare. "
                    "Restore it, or start a new run. If it is only output, list it in `ignore`."
                )

    def sealed_hashes(self) -> list[str]:
        """What identifies the sealed split: its files' content, whatever their names."""
        if not self.config.sealed:
            return []
        split, hashes = self.config.split("sealed"), []
        for entry in self.layout.entries:
            if entry.role in ("sealed", "sealed_hidden", "both_hidden"):
                hashes.append(file_hash(self.source(entry)))
        return sorted(hashes) or [hashlib.sha256(f"{split.run} {split.score}".encode()).hexdigest()]

    def task(self) -> Task:
        config, sealed, paths = self.config, self.config.sealed, self.layout.paths
        original = {p: read_text(self.folder / p, p) for p in self.changeable}
        context = self._context()
        for path in paths("editable"):
            if regions(original[path]) is None:
                raise InputError(f"{path}: each EVOLVE-BLOCK-START needs one EVOLVE-BLOCK-END.")
        for key, files in (("edit", original), ("context", context)):
            if (size := sum(map(len, files.values()))) > _MOST_CHARACTERS[key]:
                raise InputError(
                    f"The files in `{key}` have {size:,} characters, and the limit is "
                    f"{_MOST_CHARACTERS[key]:,}. Name fewer."
                )
        final, objective = config.split("sealed").run, None
        program = {"the `run` command": final, **self.reached_from(final, *original.values())}
        known = config.known_secrets()
        if sealed:
            objective = Objective(
                sealed.metric or config.metric, sealed.direction or config.direction
            )
        task = Task(
            goal=config.goal.strip(),
            public=Objective(config.metric, config.direction),
            sealed=objective,
            held_out=bool(paths("sealed", "sealed_hidden") or not paths("both_hidden")),
            original=original,
            executable=tuple(path for path in original if is_executable(self.folder / path)),
            edit=tuple(config.edit),
            off_limits=(
                FILE_NAME,
                *config.left_out,
                *self.layout.environments,
                *(
                    e.path
                    for e in self.layout.entries
                    if e.kind != "folder" and e.path not in original
                ),
            ),
            context={path: blanked_source(path, text, known) for path, text in context.items()},
            program={path: blanked_source(path, text, known) for path, text in program.items()},
            command=blanked_source("the `run` command", config.public.run, known),
            sources=tuple(self.reached_from(config.public.run, *original.values())),
            require=tuple(map(Requirement.parse, config.require)),
            track=tuple(config.track),
            pattern=config.pattern,
            metric_file=config.metric_file,
            exact=config.exact,
            aggregate=config.aggregate,
            noise=config.noise,
            scored_apart=bool(config.public.score),
            built=bool(config.build),
            test=config.test,
            speed=config.measures_speed,
            timeout=config.public.timeout,
            pairs=config.verdict.pairs,
            min_gain=config.verdict.min_gain,
            optimum=None if config.anchors.beatable else config.anchors.optimum,
            unmetered=config.network and bool(config.secrets),
        )
        scored = config.split("sealed").score
        frozen = {path: text for path, text in program.items() if path not in original}
        return with_guard(
            task, config.protect, None if scored and not config.timed else final, frozen
        )

    def reached_from(self, *texts: str) -> dict[str, str]:
        """The frozen source files that these texts name, those that they name, and so on."""
        waiting = {
            entry.path: PurePosixPath(entry.path)
            for entry in self.layout.entries
            if entry.kind == "copy"
            and entry.role in ("frozen", "changed")
            and (_SOURCE.fullmatch(entry.path) or entry.path.endswith("Makefile"))
            and entry.path != FILE_NAME
            and self.source(entry).stat().st_size <= _LARGEST_SOURCE
        }
        reached: dict[str, str] = {}
        unread = list(texts)
        while unread:
            text = unread.pop()
            modules = " ".join(re.findall(r"(?:\bimport|\bfrom|\bmod|\buse|-m|require)\b.*", text))
            words = {*re.findall(r"[\w-]+(?:\.[\w-]+)*", text)}
            stems = {*re.findall(r"\w+", modules)}
            for path, pure in list(waiting.items()):
                stem = pure.parent.name if pure.stem in ("__init__", "__main__") else pure.stem
                if pure.name in words or stem in stems or (stem == "Makefile" and "make" in words):
                    del waiting[path]
                    reached[path] = (self.folder / path).read_text("utf-8-sig", "replace")
                    unread.append(reached[path])
        return reached

    def named_by(self, paths: Iterable[str], *texts: str) -> list[str]:
        """Those of `paths` that these texts may use, or the source that they reach: any whose own
        name, module or folder is written there. They need not exist."""
        source = " ".join([*texts, *self.reached_from(*texts).values()])
        words = {*re.findall(r"[\w-]+(?:\.[\w-]+)*", source)}
        modules = {*re.findall(r"\w+", " ".join(re.findall(r"\b(?:import|from)\b.*", source)))}
        folders = {*re.findall(r"""["'/]([\w.-]+)(?=["'/])|([\w.-]+)/""", source)}
        quoted = {name for pair in folders for name in pair} - {"", ".", ".."}
        return [
            path
            for path in paths
            if (pure := PurePosixPath(path)).name in words
            or (_SOURCE.fullmatch(path) and pure.stem in modules)
            or pure.parent.name in quoted
        ]

    def _context(self) -> dict[str, str]:
        files = {e.path: e for e in self.layout.entries if self.source(e).is_file()}
        context = {}
        for glob in self.config.context:
            named = [entry for path, entry in files.items() if matches(path, [glob])]
            if not named and (keys := [p for p in self.layout.credentials if matches(p, [glob])]):
                raise InputError(f"{keys[0]} holds credentials, so it cannot be `context`.")
            if not named:
                raise InputError(no_match("context", glob, list(files)))
            for entry in named:
                real = self.source(entry).resolve() if entry.kind != "copy" else None
                guarded = real and any(
                    real == (self.root / g).resolve() for g in self.layout.guarded
                )
                if guarded or entry.role not in ("frozen", "editable", "changed"):
                    raise InputError(
                        f"{entry.path} is hidden or sealed, so it cannot be `context`."
                    )
                if entry.role == "frozen" and not (real and classify(real) == "credential"):
                    context[entry.path] = read_text(self.source(entry), entry.path)
        return context


def _link_if_same(source: Path, stored: Path, copy: Path) -> bool:
    with suppress(OSError):  # it is not there, or the file system has no hard links
        if stored.stat().st_mode == source.stat().st_mode and filecmp.cmp(source, stored, False):
            copy.hardlink_to(stored)
            return True
    return False
