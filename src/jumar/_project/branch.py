"""Committing a submission to a new git branch. The working tree and the index are not touched."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._kernel.task import Version
from jumar._project.git import EXECUTABLE, PLAIN, Revision, git
from jumar._project.snapshot import Snapshot


def commit_to_branch(
    snapshot: Snapshot, steps: Sequence[tuple[Version, str]], branch: str
) -> list[str]:
    """A commit for each version and message, on top of HEAD. Returns the paths that they change."""
    head, changed = Revision.named(snapshot.root, "HEAD"), set[str]()
    commit = head.commit
    with tempfile.TemporaryDirectory() as folder:

        def staged(*arguments: str, data: bytes = b"") -> str:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            return git(snapshot.root, *arguments, data=data, env=index).decode().strip()

        def store(path: str, data: bytes | None) -> str | None:
            if data is None:
                return None
            return staged("hash-object", "-w", "--stdin", f"--path={path}", data=data)

        for wanted, message in steps:
            files = snapshot.encode(wanted.files)
            staged("read-tree", head.commit)
            for path in sorted({*files, *snapshot.changeable}):
                if files.get(path) == snapshot.original(path) and path not in wanted.modes:
                    continue
                changed.add(path)
                if store(path, head.read(path)) != store(path, snapshot.original(path)):
                    raise InputError(
                        f"{path} in HEAD is not the file that the run began with, so the verdict "
                        "is not about this commit. Commit that version first, or leave out "
                        "--branch."
                    )
                if blob := store(path, files.get(path)):
                    executable = wanted.modes.get(path, head.modes.get(path) == EXECUTABLE)
                    mode = EXECUTABLE if executable else PLAIN
                    staged("update-index", "--add", "--cacheinfo", mode, blob, head.prefix + path)
                else:
                    staged("update-index", "--force-remove", "--", path)
            if not changed:
                raise InputError("The submission is the original, so there is nothing to commit.")
            tree = staged("write-tree")
            commit = staged("commit-tree", tree, "-p", commit, data=message.encode())
        staged("branch", "--", branch, commit)
    return sorted(changed)
