"""What `run` and `judge` have in common: a snapshot of the user's files, and applying to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.records import Judged
from jumar._kernel.search.search import Search
from jumar._kernel.task import Files, Version
from jumar._project.apply import apply_files
from jumar._project.branch import commit_to_branch
from jumar._project.config import FILE_NAME
from jumar._project.drift import drift, drift_in_head
from jumar._project.line_endings import read_text
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import is_executable
from jumar._runs.budget import require_prices
from jumar._runs.flags import task_flags
from jumar._runs.parts import guest_search, measure_of, search_of
from jumar._runs.run import Callbacks, Run
from jumar._runs.settings import Settings, Setup, command_line
from jumar._secrets.text import Secrets
from jumar._text import escape_controls, listed
from jumar._trials.functions import FunctionMeasure, Functions
from jumar._trials.measure import TaskMeasure
from jumar._verdict.audit import suspicions
from jumar._verdict.judge import PairedJudge


class TaskRun(Run):
    @cached_property
    def setup(self) -> Setup:
        return Setup.model_validate(self.state.started.setup)

    @property
    def snapshot(self) -> Snapshot:
        setup = self.setup
        return Snapshot(self.folder.root, self.folder.snapshot, setup.config, setup.layout)

    @property
    def secrets(self) -> Secrets:
        return self.setup.config.known_secrets()

    @contextmanager
    def measuring(
        self, settings: Settings, limits: Limits, user: Callbacks | None = None
    ) -> Iterator[tuple[TaskMeasure, Path]]:
        """Its `Measure`, and a temporary folder that lasts as long."""
        share, functions = (user.share, self._functions(user)) if user else (None, None)
        if self.setup.by_function and not functions:
            raise InputError(
                f"The evaluator of run {self.folder.id} was a Python function. Only "
                "`jumar.resume` can measure it again, given `evaluate` and any `sealed`."
            )
        setup = self.setup.model_copy(update={"settings": settings})
        require_prices(settings, [setup.config], limits, setup.model_urls)
        with (
            self.folder.scratch() as scratch,
            measure_of(self.folder, setup, self.state.task, scratch, share=share) as measure,
        ):
            yield (
                FunctionMeasure(self.state.task, functions, measure) if functions else measure,
                scratch,
            )

    def _functions(self, user: Callbacks) -> Functions | None:
        if user.functions and not self.setup.by_function:
            raise InputError(f"Run {self.folder.id} runs commands, so it takes no `evaluate`.")
        if user.functions and bool(user.functions.sealed) != bool(self.state.task.sealed):
            raise InputError("Give `sealed` if, and only if, the run began with it.")
        return user.functions

    @contextmanager
    def searching(
        self, settings: Settings, limits: Limits, user: Callbacks
    ) -> Iterator[tuple[loop.Parts, Search]]:
        if loop.ends_now(self.state, limits) and not self.setup.config.models:  # it needs no key
            settings = settings.model_copy(update={"model": None})
        interventions, task = self.interventions(user), self.state.task
        with (
            self.measuring(settings, limits, user) as (measure, scratch),
            guest_search(user.guest)
            if self.setup.by_guest
            else search_of(self.folder, settings, task, measure.environment, scratch) as search,
        ):
            search = replace(
                search, interventions=interventions, project=measure.project, audit=suspicions
            )
            uses = replace(self.sealed_uses, counted=not user.share)
            reviewer = None if settings.agent_command else search.model
            judge = PairedJudge(uses, reviewer)
            yield (
                loop.Parts(measure=measure, proposer=search, judge=judge, sealed_uses=uses),
                search,
            )

    def encode(self, files: Files) -> dict[str, bytes]:
        return self.snapshot.encode(files)

    def reproduction(self, *words: str) -> dict[str, str]:
        setup, seed = self.setup, self.state.started.seed
        if setup.by_function:
            return {"Started by": "jumar.improve", "Seed": str(seed)}
        task = {"Task": setup.config.model_dump_json(exclude_defaults=True, exclude={"budget"})}
        task |= {"Image": setup.image} if setup.image else {}
        if setup.by_guest:
            return {"Started by": "An agent, through jumar mcp", "Seed": str(seed), **task}
        flags = task_flags(setup.config, self.folder.snapshot / FILE_NAME)
        flags |= {**dict(setup.settings), **vars(self.state.limits), "seed": seed}
        flags |= {"hint": "\n".join(self.state.history.hints) or None}
        return {"Command": command_line([*words] or ["run"], flags), **task}

    def apply(
        self,
        candidate: int,
        verdict: Judged | None,
        message: str,
        branch: str | None,
        *,
        force: bool,
        steps: Sequence[tuple[Version, str]] = (),
    ) -> list[Path]:
        """`verdict` is the candidate's. `message` is for the commit, if there is a `branch`;
        or `steps` are several commits that lead to the candidate."""
        state, folder, snapshot = self.state, self.folder, self.snapshot
        if self.setup.by_function:
            raise InputError("This run has no files of yours. Its submission is `result.files`.")
        if not force:
            self._require_a_gain(candidate, verdict)
        wanted = state.version(candidate)
        earlier = [*map(state.version, {candidate, *state.submitted, *self._applied()})]
        in_head = [] if branch is None else drift_in_head(snapshot, state.task)
        changed = {*drift(snapshot, state.task, earlier), *in_head}
        # A conflict in a file that is to be written is refused below, and `force` cannot help.
        files, original = wanted.files, state.task.original
        beside = sorted(path for path in changed if files.get(path) == original.get(path))
        if beside and not force:
            raise InputError(
                f"{listed(beside)} has changed since the run began, so the verdict is not about "
                "the code that you would get. Nothing was applied. To apply it anyway, give "
                "--force; `jumar judge` can then measure the two together."
            )
        if branch is None:
            return [folder.root / path for path in apply_files(snapshot, wanted, earlier)]
        if unjudged := [path for path in beside if path in in_head]:
            steps = ()
            message = (
                f"Apply Jumar's {self.called(candidate)} to code that it was not judged with\n\n"
                f"The verdict of run {folder.id} does not cover this commit. These have changed "
                f"since: {escape_controls(listed(unjudged))}.\n"
            )
        written = commit_to_branch(snapshot, steps or [(wanted, message)], branch)
        return [folder.root / path for path in written]

    def called(self, candidate: int) -> str:
        verdict = self.state.verdict
        return (
            "submission" if verdict and verdict.candidate == candidate else f"candidate {candidate}"
        )

    def _require_a_gain(self, candidate: int, verdict: Judged | None) -> None:
        if not verdict:
            known = self.state.history.candidates[candidate]
            failed = "" if known.ok else f" In the search it was `{known.status}`: {known.reason}"
            judge = f"Judge it: jumar judge {self.folder.name} --candidate {candidate}"
            raise InputError(
                f"Candidate {candidate} has no verdict, so nothing was applied. --force would."
                f"{failed}\n{judge if candidate else 'It is the original.'}"
            )
        if verdict.ruling not in ("improved", "better_here"):
            raise InputError(
                f"The verdict is `{verdict.ruling}`, so nothing was applied. --force would."
            )
        if verdict.doubted:
            raise InputError(
                "The audit casts doubt on the gain, so nothing was applied. If the change is "
                "sound, give --force.\n" + "\n".join(f"Audit: {sign}" for sign in verdict.audit)
            )

    def _applied(self) -> Iterator[int]:
        """The candidates that the user's files now are, so that another may take their place."""
        state, root = self.state, self.folder.root

        @cache
        def on_disk(path: str) -> str | None:
            with suppress(InputError, OSError):
                return digest(read_text(root / path, path))
            return None

        for one in (one for one in state.proposals[1:] if not one.rejected):
            paths = {*one.files, *state.task.original}
            if all(on_disk(path) == one.files.get(path) for path in paths) and all(
                is_executable(root / path) == mode for path, mode in one.modes.items()
            ):
                yield one.candidate
