"""Committing a submission to a new git branch. The working tree and the index are not touched."""

import tempfile
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._kernel.task import Version
from jumar._project.git import EXECUTABLE, PLAIN, Revision, git
from jumar._project.snapshot import Snapshot


def commit_to_branch(snapshot: Snapshot, wanted: Version, branch: str, message: str) -> list[str]:
    """One commit on top of HEAD. Returns the paths that it changes."""
    head, files = Revision.named(snapshot.root, "HEAD"), snapshot.encode(wanted.files)
    changed = [
        path
        for path in sorted({*files, *snapshot.changeable})
        if files.get(path) != snapshot.original(path) or path in wanted.modes
    ]
    if not changed:
        raise InputError("The submission is the original, so there is nothing to commit.")
    with tempfile.TemporaryDirectory() as folder:

        def staged(*arguments: str, data: bytes = b"") -> str:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            return git(snapshot.root, *arguments, data=data, env=index).decode().strip()

        def store(path: str, data: bytes | None) -> str | None:
            if data is None:
                return None
            return staged("hash-object", "-w", "--stdin", f"--path={path}", data=data)

        staged("read-tree", head.commit)
        for path in changed:
            if store(path, head.read(path)) != store(path, snapshot.original(path)):
                raise InputError(
                    f"{path} in HEAD is not the file that the run began with, so the verdict "
                    "is not about this commit. Commit that version first, or leave out --branch."
                )
            if blob := store(path, files.get(path)):
                executable = wanted.modes.get(path, head.modes.get(path) == EXECUTABLE)
                mode = EXECUTABLE if executable else PLAIN
                staged("update-index", "--add", "--cacheinfo", mode, blob, head.prefix + path)
            else:
                staged("update-index", "--force-remove", "--", path)
        commit = staged(
            "commit-tree", staged("write-tree"), "-p", head.commit, data=message.encode()
        )
        staged("branch", "--", branch, commit)
    return changed
