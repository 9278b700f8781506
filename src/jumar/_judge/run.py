"""Creating a judge run, and carrying it on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jumar import _runs
from jumar._judge.revisions import Revision
from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger import digest
from jumar._kernel.records import Attempt, Proposed, Warned
from jumar._kernel.result import Result
from jumar._kernel.task import Files, matches
from jumar._kernel.words import listed
from jumar._project.attempts import leave_attempt
from jumar._project.config import FILE_NAME, Config
from jumar._project.layout import Entry, Layout, survey
from jumar._project.snapshot import Snapshot
from jumar._project.store import RunFolder, list_runs
from jumar._project.text import read_text
from jumar._settings import Machines, Settings, Setup, command_line
from jumar._starting import prepare, started_from, write_ledger
from jumar._wiring import measure_of


class JudgeSetup(Setup):
    kind: str = "judge"
    base: str
    change: str | None
    """None is the working tree."""
    human_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Request:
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

    def recipe(self) -> dict[str, str]:
        setup = self.setup
        flags = {**dict(setup.settings), **vars(self.state.limits), "seed": self.state.started.seed}
        revisions = [setup.base, *filter(None, [setup.change])]
        return {**super().recipe(), "Command": command_line(["judge", *revisions], flags)}

    def sit(self, limits: Limits, machines: Machines, user: _runs.User) -> None:
        state, folder, setup = self.state, self.folder, machines.applied_to(self.setup)
        if limits != state.limits:
            raise InputError("This run judges a given change, so it has no search to extend.")
        with (
            self.keeping_work(),
            folder.scratch() as scratch,
            measure_of(folder, setup, state.task, scratch, capped=bool(limits.cost)) as measure,
        ):
            loop.judge_change(
                state, measure, lambda: folder.earlier_sealed_looks(setup.sealed_hashes)
            )
        if setup.human_seconds:
            verdict = state.verdicts[-1]
            found = {key: getattr(verdict, key) for key in ("ruling", "gain", "interval")}
            leave_attempt(
                self.snapshot, Attempt(run=folder.id, seconds=setup.human_seconds, **found)
            )
            for other in list_runs(folder.root):
                with suppress(InputError), other.lock(), _runs.opened(other) as run:
                    run.compare_with_people()  # one at work does so when it ends


def start(
    root: Path, config: Config, settings: Settings, request: Request, user: _runs.User
) -> RunFolder:
    base = Revision.named(root, request.base)
    change = Revision.named(root, request.change) if request.change else None
    prepare(root, config)
    with _runs.created(root) as folder:
        snapshot = Snapshot(root, folder.snapshot, config, survey(root, config))
        snapshot.take()
        changed = base.differences(change) | (change.differences(None) if change else set())
        # What git does not keep, such as a generated file, is the same on both sides.
        fixed = set(snapshot.layout.paths("editable")) - base.keeps()
        new = _check_out(snapshot, change, fixed)[1]
        snapshot, old = _check_out(snapshot, base, fixed)
        if not old:
            raise InputError(f"{request.base} has none of the files in `edit`. Commit them first.")
        notes = _about_the_rest(
            snapshot, sorted(changed - {*old, *new}), [*old.values(), *new.values()]
        )
        if new == old:
            raise InputError(
                f"No file in `edit` differs between {request.base} and "
                f"{request.change or 'the working tree'}. {' '.join(notes)}"
            )
        limits = Limits(cost=config.budget.cost, time=config.budget.time)
        started = started_from(snapshot, settings, limits, request.seed)
        setup = JudgeSetup(
            **{**started.setup, "kind": "judge"},
            base=base.commit,
            change=change.commit if change else None,
            human_seconds=request.human_seconds,
        )
        write_ledger(
            folder.ledger,
            replace(started, setup=setup.model_dump(mode="json")),
            Proposed(
                candidate=1, parent=0, files=_hashes(new), idea=request.change or "Uncommitted"
            ),
            *(Warned(text=note, caveat=True) for note in notes),
            texts=new.values(),
        )
        with _runs.opened(folder, _runs.marking_looks(folder, user.watch)) as run:
            JudgeRun(folder, run.state).sit(limits, Machines(), user)
    return folder


def _hashes(files: Files) -> dict[str, str]:
    return {path: digest(text) for path, text in files.items()}


def _check_out(
    snapshot: Snapshot, revision: Revision | None, fixed: set[str]
) -> tuple[Snapshot, dict[str, str]]:
    """Give the snapshot this revision's editable files; with none, it keeps the working tree's."""
    editable, layout = snapshot.layout.paths("editable"), snapshot.layout
    if revision:
        config = snapshot.config
        kept = [entry for entry in layout.entries if entry.role != "editable"]
        others = [FILE_NAME, *config.ignore, *layout.guarded]
        files = {
            p: data for p, data in revision.files(config.edit).items() if not matches(p, others)
        }
        for path in set(editable) - files.keys() - fixed:
            (snapshot.folder / path).unlink(missing_ok=True)
        for path, data in files.items():
            (snapshot.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (snapshot.folder / path).write_bytes(data)
        editable = sorted({*files, *fixed})
        entries = (*kept, *(Entry(path, "copy", "editable") for path in editable))
        layout = Layout(entries, layout.environments)
    texts = {path: read_text(snapshot.folder / path, path) for path in editable}
    return replace(snapshot, layout=layout), texts


def _about_the_rest(snapshot: Snapshot, rest: list[str], texts: list[str]) -> list[str]:
    """Both sides get the working tree's other files, so a change to those is not measured."""
    config, unseen = snapshot.config, [FILE_NAME, *snapshot.layout.guarded]
    commands = [config.build or "", config.public.run, config.split("sealed").run]
    if used := snapshot.named_by((path for path in rest if path not in unseen), *commands, *texts):
        raise InputError(
            f"{used[0]} differs too, and the program may use it, but both sides would get the same "
            "version. If it is a text file of the task that does not compute the metric, add it "
            "with --edit. Otherwise commit its change apart, with the later revision checked out."
        )
    return [f"These differ too, but both sides used the working tree's: {listed(rest)}."] * bool(
        rest
    )
