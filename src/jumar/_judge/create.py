"""Creating a judge run."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from jumar._judge.candidates import candidate_run, find_search
from jumar._judge.fingerprint import Fingerprint
from jumar._judge.gate import Gate, tolerance_of
from jumar._judge.retries import after_earlier_tries
from jumar._judge.run import JudgeRun, JudgeSetup
from jumar._judge.sides import Sides, sides_of
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError, OriginalFails, OriginalFailsItsTests
from jumar._kernel.ledger.records import Warned
from jumar._kernel.task import Files
from jumar._kernel.yardstick import guard
from jumar._project import units
from jumar._project.config import Config, load, locate
from jumar._project.git import Revision, untracked
from jumar._project.snapshot import Snapshot
from jumar._runs.create import NewRun, create_run, new_run_on, prepare, take_snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.options import RunOptions
from jumar._runs.parts import with_address
from jumar._runs.run import Callbacks
from jumar._text import listed


def judge(
    callbacks: Callbacks, base: str | None = None, change: str | None = None, **keywords: Any
) -> RunFolder:
    """With a `candidate`, `base` is its run. `human` is how long a person took over the change, if
    it is to count as their attempt. `fresh` sets the pairs of earlier verdicts aside."""
    candidate, fresh = keywords.pop("candidate", None), keywords.pop("fresh", False)
    try:
        seconds = units.seconds(human) if (human := keywords.pop("human", None)) else None
    except ValueError as error:
        raise InputError(f"--human: {error}.") from None
    tolerance = tolerance_of(keywords.pop("tolerance", None))
    gate = Gate(tolerance=tolerance) if keywords.pop("fail_if_worse", False) else None
    if tolerance is not None and not gate:
        raise InputError("--tolerance goes with --fail-if-worse.")
    options = RunOptions.of(**keywords)
    if candidate is None:
        return _judge_revisions(callbacks, base, change, options, seconds, gate, fresh=fresh)
    if change or seconds or gate:
        raise InputError(
            "With --candidate, name only its run, and leave out --human and --fail-if-worse."
        )
    search = find_search(base, locate(options.task)[0])
    fill = partial(candidate_run, search, candidate, options)
    return create_judged(search.root, fill, callbacks, fresh=fresh)


def create_judged(
    root: Path, fill: Callable[[RunFolder], NewRun], callbacks: Callbacks, *, fresh: bool
) -> RunFolder:
    """Its seed comes from its two sides, so that a retry in another checkout is the same draw."""

    def with_its_past(folder: RunFolder) -> NewRun:
        new = fill(folder)
        setup = new.setup
        assert isinstance(setup, JudgeSetup)
        snapshot = Snapshot(root, folder.snapshot, setup.config, setup.layout)
        ours = Fingerprint(snapshot, setup, new.task.original, *new.given.values())
        seed = int(ours.change[:7], 16) if new.seed is None else new.seed
        return after_earlier_tries(replace(new, seed=seed), root, ours, fresh=fresh)

    return create_run(root, JudgeRun, with_its_past, callbacks)


def _judge_revisions(
    callbacks: Callbacks,
    base: str | None,
    change: str | None,
    options: RunOptions,
    seconds: float | None,
    gate: Gate | None,
    *,
    fresh: bool,
) -> RunFolder:
    settings = with_address(options.settings)
    root, file = locate(options.task)
    before, chosen = Revision.named(root, base or "HEAD"), list[str]()
    if not base and not before.differences(None) and (fork := before.fork_point()) != before:
        before, base = fork, fork.commit[:10]
        chosen = [f"Nothing is uncommitted, so the base is {base}, where this branch began."]
    after = Revision.named(root, change) if change else None
    config = _config(before, file, options.overrides)
    needed, withheld = _prepare(before, config), list[str]()

    added, with_added = list[str](), bool(config.test and not gate)

    def fill(folder: RunFolder) -> NewRun:
        tree = take_snapshot(folder, config)
        sides = sides_of(tree, before, after, needed, gate=bool(gate), new_tests=with_added)
        added[:] = sides.new_tests
        withheld[:] = [path for path in sides.withheld if path not in needed]
        limits = Limits(cost=sides.base.config.budget.cost, time=sides.base.config.budget.time)
        if config.container in {*sides.carried, *sides.left_out, *sides.from_base}:
            raise InputError(
                f"The change touches {config.container}, and both sides run in one image, so that "
                "would go unmeasured. Commit it apart, and judge from there."
            )
        new = new_run_on(sides.base, settings, limits, options.seed)
        if gate:
            new = replace(new, task=replace(new.task, own_tests=tuple(sides.tests)))
        else:
            named = bool(config.edit)
            _validate_change(sides, new.task.original, base or "HEAD", change, named=named)
        if changed := guard.change(new.task, sides.change.files):
            raise InputError(
                f"The two sides are not comparable. {changed} Commit the change to the evaluation "
                "apart, and judge from there; or say with `protect` what the evaluation is."
            )
        # With no scorer of its own, any file that the program reads may be part of the evaluation.
        unguarded = [] if sides.base.config.split("sealed").score else sides.carried
        setup = JudgeSetup(
            **{**dict(new.setup), "kind": "judge"},
            base=before.commit,
            change=after.commit if after else None,
            human_seconds=seconds,
            unread=(*unguarded, *sides.left_out),
            outside=tuple(sides.outside),
            gate=gate
            and Gate(
                tolerance=gate.tolerance,
                unmeasured=_unmeasured(sides, new.task.original),
                tests=sides.tests,
            ),
        )
        warnings = [Warned(text=note, caveat=True) for note in (*chosen, *_notes(sides))]
        given = {change or "Uncommitted": sides.change}
        return replace(new, setup=setup, warnings=warnings, given=given)

    while True:
        try:
            return create_judged(root, fill, callbacks, fresh=fresh)
        except OriginalFails as error:
            if added and isinstance(error, OriginalFailsItsTests):  # they may test what is new
                with_added = False
                chosen.append(
                    f"The base fails with these new tests, so they were not run: {listed(added)}."
                )
                continue
            if not (missed := _named_in(str(error), withheld)):
                lacks = f"The base lacks {listed(withheld)}. If it needs that, have git ignore it."
                raise OriginalFails(f"{error}\n\n{lacks}" if withheld else str(error)) from None
            needed |= missed


def _config(base: Revision, file: Path, flags: Mapping[str, Any]) -> Config:
    """The base's, so that a change cannot redefine its own task."""
    if (data := base.read(file.name)) is None:
        return load(file, flags, needs_edit=False)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, file.name)).write_bytes(data)
        try:
            return load(copy, flags, needs_edit=False)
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


def _validate_change(
    sides: Sides, original: Files, base: str, change: str | None, *, named: bool
) -> None:
    edited = sides.differing(original) - {*sides.carried}
    if edited and edited <= {*sides.documents} and not named:
        raise InputError(
            f"Of what could be judged, the change touches only documents: {listed(sorted(edited))}."
            " If the program reads one, name it with --edit."
        )
    if not edited:
        others = listed([*sides.carried, *sides.left_out, *sides.from_base, *sides.outside])
        raise InputError(
            f"No file in `edit` differs between {base} and "
            f"{change or 'the working tree'}.{f' These do: {others}.' * bool(others)}"
        )


def _unmeasured(sides: Sides, original: Files) -> str | None:
    if {*sides.differing(original), *sides.left_out} - {*sides.documents}:
        return None
    if touched := sorted({*sides.documents, *sides.from_base, *sides.from_tree, *sides.outside}):
        return f"The change touches no code that is measured, only {listed(touched)}."
    return "The two sides are the same."


def _notes(sides: Sides) -> Iterator[str]:
    config = sides.base.config
    scorer = sides.base.reached_from(config.public.score or "", config.split("sealed").score or "")
    yardstick = [*sides.from_base, *(path for path in sides.carried if path in scorer)]
    for said, paths in {
        "A change cannot alter how it is measured, so its edits to these were ignored": yardstick,
        "The base lacks these, so both sides have the working tree's": sides.from_tree,
        "Outside `edit`, the change was judged together with": sides.carried,
        "These differ too, but trials do not read them": [*sides.left_out, *sides.outside],
    }.items():
        if paths:
            yield f"{said}: {listed(paths)}."
