"""Carrying out a reply's operations on a copy of the parent's files."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from jumar._kernel.edits.abbreviations import refuse_abbreviation
from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.fragments import refuse_fragment, share_kept
from jumar._kernel.edits.matching import apply_hunks, replace_lines, squeeze
from jumar._kernel.edits.operations import (
    Copy,
    Delete,
    Fenced,
    FinalNewline,
    Mode,
    Operation,
    Partial,
    Patch,
    Replacement,
    Substitution,
    Unusable,
    Write,
    lines_of,
    text_of,
)
from jumar._kernel.edits.outlines import python_outline
from jumar._kernel.edits.regions import MARKER
from jumar._kernel.edits.whole_files import refuse_unplaced, whole_files
from jumar._kernel.task import Files, Task

_MAX_CHARACTERS = 8_000_000
"""Of all files that a reply touches, since a short reply can copy a long text many times."""


class EditedFiles:
    def __init__(self, task: Task, parent: Files, check: Callable[[str, str], None]) -> None:
        """`check` refuses a path, or a text for it, that no candidate may have."""
        self._task, self._parent, self._check = task, parent, check
        self._changed: dict[str, str | None] = {}
        """Each text ends in a newline until the last step."""
        self._sources: dict[str, str] = {}
        """The parent's path of a file that was moved or copied."""
        self._newline: dict[str, bool] = {}
        self._whole: set[str] = set()
        self._done: list[Partial] = []
        self._shifts: list[tuple[str, int, int]] = []
        """Path, line, and how many lines a numbered block added there."""

    def changes(self, operations: list[Operation]) -> dict[str, str | None]:
        """New text by path; None for a file that is deleted."""
        blocks = [op for op in operations if isinstance(op, Fenced)]
        edits = [op for op in operations if not isinstance(op, Fenced)]
        named = whole_files([x for x in blocks if x.path or not edits], self._parent)
        if not (edits or named):
            if blocks and len(self._parent) > 1:
                raise Unusable("Put the file's path on the line before its fenced block.")
            raise Unusable(
                "The reply has no SEARCH/REPLACE block and no whole file in a fenced block."
            )
        for path in named.keys() - self._parent.keys():
            if not any(op.path == path and isinstance(op, Write | Copy) for op in edits):
                self._write(path, named[path])
        for edit in edits:
            self._apply(edit)
        for path, text in named.items():
            if path not in self._changed:
                self._write(path, text)
            elif path in self._parent:
                self._refuse_second_version(path, text)
        if edits:
            refuse_unplaced(blocks, self._changed.values())
        return {path: self._finished(path) for path in self._changed}

    def _text(self, path: str) -> str | None:
        text = self._changed.get(path, self._parent.get(path))
        return text if not text or text.endswith("\n") else f"{text}\n"

    def _existing(self, path: str) -> str:
        if (text := self._text(path)) is None:
            raise Unusable(f"There is no file {path}. The files are: {', '.join(self._parent)}.")
        return text

    def _set(self, path: str, text: str | None) -> None:
        self._check(path, text or "")
        self._changed[path] = text
        _check_size(sum(len(text or "") for text in self._changed.values()))

    def _write(self, path: str, text: str) -> None:
        self._set(path, text_of(lines_of(text)))
        self._whole.add(path)

    def _apply(self, op: Operation) -> None:
        if isinstance(op, Write):
            self._write(op.path, op.text)
        elif isinstance(op, Delete):
            self._check(op.path, "")
            self._existing(op.path)
            self._set(op.path, None)
        elif isinstance(op, Copy):
            if self._text(op.path) is not None:
                raise Unusable(f"{op.source} cannot become {op.path}, which exists already.")
            self._set(op.path, self._existing(op.source))
            self._sources[op.path] = self._sources.get(op.source, op.source)
        elif isinstance(op, Mode):
            self._check(op.path, "")
            self._set(op.path, self._existing(op.path))
        elif isinstance(op, FinalNewline):
            self._newline[op.path or self._done[-1].path or ""] = op.present
        elif not isinstance(op, Fenced):
            self._edit(replace(op, path=op.path or self._only_home(op)))

    def _only_home(self, op: Partial) -> str:
        if len(self._parent) == 1:
            return next(iter(self._parent))
        if isinstance(op, Patch):
            wanted = squeeze("".join(op.hunks[0].without("+"))) if op.hunks else ""
        else:
            wanted = squeeze("".join(op.search) if isinstance(op, Replacement) else op.old)
        homes = [p for p in self._parent if wanted and wanted in squeeze(self._text(p) or "")]
        if len(homes) != 1:
            raise Unusable("Put the file's path on the line before each `<<<<<<< SEARCH` or diff.")
        return homes[0]

    def _edit(self, op: Partial) -> None:
        path = op.path
        assert path
        self._check(path, "")
        if self._done and op == self._done[-1]:  # said twice, and meant once
            return
        self._done.append(op)
        if isinstance(op, Patch):
            self._patch(path, op)
        elif isinstance(op, Substitution):
            self._substitute(path, op)
        else:
            self._replace(path, op)

    def _patch(self, path: str, op: Patch) -> None:
        old = self._text(path) or ""
        if any(hunk.without("+") for hunk in op.hunks):
            self._existing(path)
        elif len(op.hunks) == 1 and not op.hunks[0].anchors:
            added = text_of(op.hunks[0].without("-"))
            if old.count("\n") > 1 and share_kept(old, added) > 0.5:  # or it would be there twice
                return self._write(path, added)
        return self._set(path, apply_hunks(path, old, op.hunks))

    def _substitute(self, path: str, op: Substitution) -> None:
        text = self._text(path) or ""
        count = text.count(op.old) if op.old.strip() else 0
        overlaps = count == op.count == 1 and text.find(op.old) != text.rfind(op.old)
        if count and op.count in (None, count) and not overlaps:
            _check_size(count * len(op.new))
            start = text.index(op.old)
            if not op.new and count == 1 and f"\n{text}"[start] == "\n":
                text = text.replace(f"{op.old.removesuffix(chr(10))}\n", op.old, 1)
            self._set(path, text_of(lines_of(text.replace(op.old, op.new))))
        elif op.count in (None, 1):
            self._replace(path, Replacement(path, lines_of(op.old), lines_of(op.new)))
        else:
            raise Unusable(f"The old text occurs {count} times in {path}, and not {op.count}.")

    def _replace(self, path: str, op: Replacement) -> None:
        if not "".join(op.search).strip():
            return self._unplaced(path, text_of(op.replace))
        if (line := op.line) is not None:
            op = replace(
                op, line=line + sum(n for p, at, n in self._shifts if p == path and at < line)
            )
            self._shifts.append((path, line, len(op.replace) - len(op.search)))
        old = self._existing(path)
        if len(op.replace) >= old.count("\n") * 0.8 > 3:
            rest = {x for x in old.split("\n") if x.strip()} - set(op.search)
            if len(rest) > 3 and len(rest & set(op.replace)) > len(rest) * 0.8:
                raise Unusable(
                    f"A REPLACE part repeats most of {path}, which would then be there twice. "
                    "Give only the lines that replace the SEARCH part."
                )
        return self._set(path, replace_lines(path, old, op))

    def _unplaced(self, path: str, new: str) -> None:
        """An empty SEARCH. To aider it means "append", and to Cline "replace the file"."""
        old = self._text(path) or ""
        if not old.strip() or share_kept(old, new) > 0.5:
            return self._write(path, new)
        self._check(path, new)
        python = language_of(path) == "python"
        before, after = (python_outline(x) if python else None for x in (old, new))
        if before and after and before.defined and before.defined <= after.defined:
            return self._write(path, new)
        if (
            before
            and after
            and after.defined
            and not (after.runs or before.defined & after.defined)
        ):
            ends = [mark.start() for mark in MARKER.finditer(old) if mark[1] == "END"]
            at = ends[-1] if ends else len(old)
            return self._set(path, old[:at] + new + old[at:])
        raise Unusable(
            f"An empty SEARCH does not say where in {path} the lines go. Put a line next to that "
            "place in both SEARCH and REPLACE, or send the whole file in a fenced block."
        )

    def _refuse_second_version(self, path: str, text: str) -> None:
        """Beside an edit of a file, a fence illustrates it, unless it is another whole version."""
        old, edited = self._parent[path], self._changed[path] or ""
        if squeeze(text) in squeeze(old) or squeeze(text) in squeeze(edited):
            return
        with suppress(Unusable):
            self._check(path, text)
            self._check_whole(path, old, text)
            refuse_abbreviation(path, old, text, whole=True)
            edited = ""
        if not edited and share_kept(old, text) > 0.5:
            raise Unusable(f"The reply both edits {path} and gives all of it. Send only one.")

    def _check_whole(self, path: str, old: str, new: str) -> None:
        if new.strip() == self._task.original.get(path, old).strip():  # a return to the original
            return
        files = {**self._task.context, **self._task.program, **self._parent, **self._changed}
        others = {name: text for name, text in files.items() if text and name != path}
        refuse_fragment(path, old, new, others)

    def _finished(self, path: str) -> str | None:
        if (text := self._changed[path]) is None:
            return None
        old = self._parent.get(self._sources.get(path, path), "")
        refuse_abbreviation(path, old, text, whole=path in self._whole)
        if path in self._whole:
            self._check_whole(path, old, text)
        ended = self._newline.get(path, not old or old.endswith("\n"))
        return text if ended else text.removesuffix("\n")


def _check_size(characters: int) -> None:
    if characters > _MAX_CHARACTERS:
        raise Unusable("The edit would make the files too large.")
