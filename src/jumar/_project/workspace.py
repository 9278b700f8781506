"""A fresh copy of the task's folder, for one command."""

import os
import shutil
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from jumar._kernel.task import Split
from jumar._project.layout import Role
from jumar._project.snapshot import Snapshot

RUN_SEES: dict[Split, tuple[Role, ...]] = {
    "public": ("frozen",),
    "sealed": ("frozen", "sealed"),
}
SCORE_SEES: dict[Split, tuple[Role, ...]] = {
    "public": ("frozen", "public_hidden", "both_hidden"),
    "sealed": ("frozen", "sealed", "sealed_hidden", "both_hidden"),
}


def lay_out(snapshot: Snapshot, roles: Collection[Role], into: Path) -> list[Path]:
    """Fill `into` with the files that have these roles. Returns the paths read in place.

    Nothing is hard-linked: the sandbox cannot always stop a `chmod` from reaching the original.
    """
    in_place = []
    into.mkdir()
    for entry in snapshot.layout.entries:
        if entry.role not in roles:
            continue
        source, target = snapshot.source(entry), into / entry.path
        if entry.kind == "folder":
            target.mkdir()
        elif entry.kind == "copy":
            shutil.copy2(source, target)
        elif entry.kind == "symlink":
            target.symlink_to(entry.stamp)
        else:
            target.symlink_to(source)
            in_place.append(source)
    for environment in snapshot.layout.environments:
        if any(f"{environment}/bin" in command for command in snapshot.config.commands):
            (into / environment).symlink_to(snapshot.root / environment)
    return in_place


def write_candidate(snapshot: Snapshot, files: Mapping[str, bytes], into: Path) -> None:
    """Write the editable files, stamped as new, so that `make` cannot think them built."""
    for path, data in files.items():
        target = into / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        if (snapshot.folder / path).is_file():
            shutil.copymode(snapshot.folder / path, target)


def first_oddity(folder: Path) -> str | None:
    """The first thing in `folder` that is not a plain file or folder."""
    waiting = [folder]
    while waiting:
        with os.scandir(waiting.pop()) as listing:
            for child in listing:
                if child.is_dir(follow_symlinks=False):
                    waiting.append(Path(child.path))
                elif not child.is_file(follow_symlinks=False):
                    return os.path.relpath(child.path, folder)
    return None


def remove_tree(folder: Path) -> None:
    """Remove a folder, even one that a candidate has locked or nested very deeply."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
