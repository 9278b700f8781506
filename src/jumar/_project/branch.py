"""Committing a submission to a new git branch. The working tree and the index are not touched."""

import os
import subprocess
import tempfile
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._kernel.task import Files
from jumar._project.snapshot import Snapshot


def commit_to_branch(snapshot: Snapshot, files: Files, branch: str, message: str) -> list[str]:
    """One commit on top of HEAD. Returns the paths that it changes."""
    with tempfile.TemporaryDirectory() as folder:
        env = {
            **os.environ,
            "GIT_INDEX_FILE": str(Path(folder, "index")),
            "GIT_LITERAL_PATHSPECS": "1",
        }

        def git(*arguments: str, data: bytes = b"") -> str:
            command = ["git", *arguments]
            done = subprocess.run(
                command, cwd=snapshot.root, env=env, input=data, capture_output=True, check=False
            )
            if done.returncode:
                raise InputError(
                    f"No branch was made. git says: {os.fsdecode(done.stderr).strip()}"
                )
            return os.fsdecode(done.stdout).removesuffix("\n")

        def store(path: str, data: bytes) -> str:
            return git("hash-object", "-w", "--stdin", f"--path={path}", data=data)

        prefix, head = git("rev-parse", "--show-prefix"), git("rev-parse", "--verify", "HEAD")
        git("read-tree", head)
        changed = {p: d for p, d in snapshot.encode(files).items() if d != snapshot.original(p)}
        if not changed:
            raise InputError("The submission is the original, so there is nothing to commit.")
        for path, data in changed.items():
            mode, _, blob = (git("ls-tree", head, "--", path).split() or ["100644", "", ""])[:3]
            original = snapshot.original(path)
            if blob != ("" if original is None else store(path, original)):
                raise InputError(
                    f"{path} in HEAD is not the file that the run began with, so the verdict "
                    "is not about this commit. Commit that version first, or leave out --branch."
                )
            git("update-index", "--add", "--cacheinfo", mode, store(path, data), prefix + path)
        commit = git("commit-tree", git("write-tree"), "-p", head, data=message.encode())
        git("branch", "--", branch, commit)
    return list(changed)
