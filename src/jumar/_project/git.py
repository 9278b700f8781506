"""Running git in a task's folder. Paths are relative to that, however deep in its repository."""

import os
import posixpath
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jumar._kernel.errors import InputError

PLAIN, EXECUTABLE = "100644", "100755"


def git(root: Path, *arguments: str, data: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
    variables = {**os.environ, "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", **env}
    done = subprocess.run(
        ["git", *arguments], cwd=root, env=variables, input=data, capture_output=True, check=False
    )
    if done.returncode:
        raise InputError(f"git says: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def untracked(root: Path) -> set[str]:
    """The files that git would add: none that is ignored, or in a submodule."""
    return set(_names(git(root, "ls-files", "-zo", "--exclude-standard")))


@dataclass(frozen=True)
class Revision:
    root: Path
    commit: str

    @classmethod
    def named(cls, root: Path, name: str) -> "Revision":
        git(root, "rev-parse", "--git-dir")
        try:
            commit = git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InputError:
            raise InputError(
                f"git knows no revision {name!r}. In a shallow clone, as in CI, fetch it first."
            ) from None
        return cls(root, commit.decode().strip())

    def fork_point(self) -> "Revision":
        """Where its branch left the main one. Itself, if there is no such place."""
        for main in ("origin/HEAD", "main", "master", "origin/main", "origin/master"):
            with suppress(InputError):
                commit = git(self.root, "merge-base", main, self.commit)
                return Revision(self.root, commit.decode().strip())
        return self

    @cached_property
    def prefix(self) -> str:
        """The task's folder within the repository."""
        return os.fsdecode(git(self.root, "rev-parse", "--show-prefix")).removesuffix("\n")

    @cached_property
    def modes(self) -> dict[str, str]:
        """Of all that it has in the task's folder: files, links and submodules."""
        rows = (
            row.partition("\t") for row in _names(git(self.root, "ls-tree", "-rz", self.commit))
        )
        return {path: about.split()[0] for about, _, path in rows}

    def read(self, path: str) -> bytes | None:
        """A plain file, as a checkout would write it."""
        if self.modes.get(path) not in (PLAIN, EXECUTABLE):
            return None
        return git(self.root, "cat-file", "--filters", f"{self.commit}:./{path}")

    def differences(self, other: "Revision | None") -> set[str]:
        """The tracked paths that differ from another revision, or from the working tree."""
        sides = [self.commit, *([other.commit] if other else [])]
        listing = git(
            self.root, "diff", "-z", "--name-only", "--no-renames", "--no-relative", *sides, "--"
        )
        return {posixpath.relpath(f"/{path}", f"/{self.prefix}") for path in _names(listing)}


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]
