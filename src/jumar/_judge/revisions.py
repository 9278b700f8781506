"""A task's files at a git revision, or in the working tree."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._kernel.task import matches

_LINK = "120000"


@dataclass(frozen=True)
class Revision:
    """Paths are relative to the task's folder, which may lie deep in its repository."""

    root: Path
    commit: str

    @classmethod
    def named(cls, root: Path, name: str) -> "Revision":
        _git(root, "rev-parse", "--git-dir")
        try:
            commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InputError:
            raise InputError(
                f"git knows no revision {name!r}. In a shallow clone, as in CI, fetch it first."
            ) from None
        return cls(root, commit.decode().strip())

    def files(self, globs: list[str]) -> dict[str, bytes]:
        """As a checkout would write them."""
        found = {}
        for row in _names(_git(self.root, "ls-tree", "-rz", self.commit)):
            about, _, path = row.partition("\t")
            mode, kind, _ = about.split()
            if kind == "blob" and mode != _LINK and matches(path, globs):
                found[path] = _git(self.root, "cat-file", "--filters", f"{self.commit}:./{path}")
        return found

    def differences(self, other: "Revision | None") -> set[str]:
        """The tracked paths that differ from another revision, or from the working tree."""
        sides = [self.commit, *([other.commit] if other else [])]
        listing = _git(self.root, "diff", "-z", "--name-only", "--no-renames", "--relative", *sides)
        return set(_names(listing))


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def _git(root: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False)
    if done.returncode:
        raise InputError(
            f"`judge` compares git revisions, and git says: {os.fsdecode(done.stderr)}"
        )
    return done.stdout
