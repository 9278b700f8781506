"""Creating a judge run, and carrying it on."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from jumar._judge.sides import Sides, sides_of
from jumar._judge.unread import require_unread
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError, JumarError, OriginalFails
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.records import Attempt, Proposed, Warned
from jumar._project.config import Config, load, locate
from jumar._project.file_roles import survey
from jumar._project.git import Revision, untracked
from jumar._project.snapshot import Snapshot
from jumar._runs import run as _runs
from jumar._runs.create import prepare, started_from, write_ledger
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.human_attempts import leave_attempt
from jumar._runs.parts import measure_of
from jumar._runs.settings import Placement, Settings, Setup, command_line
from jumar._text import listed
from jumar._verdict.result import Result

_PROSE = (".md", ".rst")


class JudgeSetup(Setup):
    kind: str = "judge"
    base: str
    change: str | None
    """None is the working tree."""
    human_seconds: float | None = None
    unread: tuple[str, ...] = ()
    """Changed files on which the score must not depend."""
    outside: tuple[str, ...] = ()
    """Changed files beyond the task's folder."""


@dataclass(frozen=True, kw_only=True)
class JudgeOptions:
    task: Path
    flags: Mapping[str, Any]
    """Those that override the task's file, by dotted key."""
    base: str
    change: str | None
    human_seconds: float | None
    seed: int | None


class JudgeRun(_runs.Run):
    @property
    def setup(self) -> JudgeSetup:
        return JudgeSetup.model_validate(self.state.started.setup)

    def result(self) -> Result:
        result = super().result()
        stages = {key: result.evidence.stages[key] for key in ("goal", "feedback")}
        if self.setup.human_seconds:  # else nothing is known of who made the change
            stages |= {"plan": "human", "execution": "human", "repair": "human"}
        return replace(result, evidence=replace(result.evidence, stages=stages))

    def reproduction(self) -> dict[str, str]:
        setup = self.setup
        flags = {**dict(setup.settings), **vars(self.state.limits), "seed": self.state.started.seed}
        revisions = [setup.base, *filter(None, [setup.change])]
        return {**super().reproduction(), "Command": command_line(["judge", *revisions], flags)}

    def sit(self, limits: Limits, placement: Placement, user: _runs.Callbacks) -> None:
        state, folder, setup = self.state, self.folder, placement.applied_to(self.setup)
        if limits != state.limits:
            raise InputError("This run judges a given change, so it has no search to extend.")
        with (
            self.keeping_work(),
            folder.scratch() as scratch,
            measure_of(folder, setup, state.task, scratch, capped=bool(limits.cost)) as measure,
        ):
            for path in setup.outside:
                file, readable = (folder.root / path).resolve(), measure.setting.readable
                if file.suffix not in _PROSE and any(map(file.is_relative_to, readable)):
                    raise InputError(
                        f"{path} differs too. It is outside the task's folder, so both sides would "
                        "read the same version. Judge from a folder that holds it, with --task."
                    )
            check = partial(require_unread, paths=list(setup.unread)) if setup.unread else None
            looks = partial(folder.earlier_sealed_looks, setup.sealed_hashes)
            loop.judge_change(state, measure, looks, check)
        if setup.human_seconds:
            verdict = state.verdicts[-1]
            found = {key: getattr(verdict, key) for key in ("ruling", "gain", "interval")}
            leave_attempt(
                self.snapshot, Attempt(run=folder.id, seconds=setup.human_seconds, **found)
            )
            for other in list_runs(folder.root):
                with suppress(JumarError, OSError), other.lock(), _runs.opened(other) as run:
                    run.compare_with_people()  # one at work does so when it ends


def start(request: JudgeOptions, settings: Settings, user: _runs.Callbacks) -> RunFolder:
    root, file = locate(request.task)
    base = Revision.named(root, request.base)
    config = _config(base, file, request.flags)
    needed = _prepare(base, config)
    while True:
        sides = None
        try:
            with _runs.created(root) as folder:
                sides = _begin(folder, config, settings, request, needed)
                with _runs.opened(folder, _runs.marking_looks(folder, user.watch)) as run:
                    JudgeRun(folder, run.state).sit(run.state.limits, Placement(), user)
            return folder
        except OriginalFails as error:
            new = [p for p in sides.withheld if p not in needed] if sides else []
            if missed := _named_in(str(error), new):
                needed |= missed
                continue
            lacks = f"\n\nThe base lacks {listed(new)}. If it needs that, have git ignore it."
            raise OriginalFails(f"{error}{lacks * bool(new)}") from None


def _config(base: Revision, file: Path, flags: Mapping[str, Any]) -> Config:
    """The base's, so that a change cannot redefine its own task."""
    if (data := base.read(file.name)) is None:
        return load(file, flags)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, file.name)).write_bytes(data)
        try:
            return load(copy, flags)
        except InputError as error:
            raise InputError(f"In the base revision, {error}") from None


def _prepare(base: Revision, config: Config) -> set[str]:
    """Returns the new files that `prepare` wrote. They are the task's, and not the change's."""
    if not config.prepare:
        return set()
    if changed := sorted(base.differences(None) & {*config.prepare.split()} & base.modes.keys()):
        raise InputError(
            f"{changed[0]} differs from the base's, and `prepare` makes both sides' data with it. "
            "Commit its change apart."
        )

    def times() -> set[tuple[str, int]]:
        return {(path, (base.root / path).lstat().st_mtime_ns) for path in untracked(base.root)}

    before = times()
    prepare(base.root, config)
    return {path for path, _ in times() - before}


def _named_in(message: str, paths: Sequence[str]) -> set[str]:
    """Those that an error names: by their own name if any, else by a folder that holds them."""
    words = {*re.findall(r"[\w-]+(?:\.[\w-]+)*", message)}
    modules = {f"{name}.py" for name in re.findall(r"No module named '(?:[\w.]+\.)?(\w+)", message)}
    files = {path for path in paths if Path(path).name in words | modules}
    folders = {Path(path).parent for path in files} - {Path()}
    together = {path for path in paths if Path(path).parent in folders}
    return files | together or {path for path in paths if words & {*Path(path).parts[:-1]}}


def _begin(
    folder: RunFolder, config: Config, settings: Settings, request: JudgeOptions, needed: set[str]
) -> Sides:
    root = folder.root
    base = Revision.named(root, request.base)
    change = Revision.named(root, request.change) if request.change else None
    tree = Snapshot(root, folder.snapshot, config, survey(root, config))
    tree.take()
    sides = sides_of(tree, base, change, needed)
    limits = Limits(cost=config.budget.cost, time=config.budget.time)
    started = started_from(sides.base, settings, limits, request.seed)
    files, modes, original = sides.change.files, sides.change.modes, started.task.original
    differing = {p for p in {*files, *original} if files.get(p) != original.get(p) or p in modes}
    if not differing - {*sides.carried}:
        others = listed([*sides.carried, *sides.left_out, *sides.from_base, *sides.outside])
        raise InputError(
            f"No file in `edit` differs between {request.base} and "
            f"{request.change or 'the working tree'}.{f' These do: {others}.' * bool(others)}"
        )
    # Without a scorer of its own, any file that the program reads may be part of the evaluation.
    unguarded = [] if config.split("sealed").score else sides.carried
    setup = JudgeSetup(
        **{**started.setup, "kind": "judge"},
        base=base.commit,
        change=change.commit if change else None,
        human_seconds=request.human_seconds,
        unread=(*unguarded, *sides.left_out),
        outside=tuple(sides.outside),
    )
    hashes = {path: digest(text) for path, text in files.items()}
    idea = request.change or "Uncommitted"
    write_ledger(
        folder.ledger,
        replace(started, setup=setup.model_dump(mode="json")),
        Proposed(candidate=1, parent=0, files=hashes, modes=dict(modes), idea=idea),
        *(Warned(text=note, caveat=True) for note in _notes(sides)),
        texts=files.values(),
    )
    return sides


def _notes(sides: Sides) -> Iterator[str]:
    config = sides.base.config
    scorer = sides.base.reached_from(config.public.score or "", config.split("sealed").score or "")
    yardstick = [*sides.from_base, *(path for path in sides.carried if path in scorer)]
    for said, paths in {
        "The task and its scorer are the base's, whatever the change does to": yardstick,
        "The base lacks these, so both sides have the working tree's": sides.from_tree,
        "Outside `edit`, the change was judged together with": sides.carried,
        "These differ too, but trials do not read them": [*sides.left_out, *sides.outside],
    }.items():
        if paths:
            yield f"{said}: {listed(paths)}."
