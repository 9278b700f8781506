"""The container engine of this machine, and its images."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jumar._kernel.errors import InputError

_CHOICE = "JUMAR_CONTAINER_ENGINE"
_ITS_VARIABLES = re.compile(
    r"PATH|HOME|USER|TMPDIR|DBUS_SESSION_BUS_ADDRESS|(XDG|CONTAINERS|STORAGE|DOCKER)_\w+"
)


@dataclass(frozen=True)
class Engine:
    program: str

    @classmethod
    def find(cls) -> "Engine":
        if sys.platform != "linux":
            raise InputError("`container` needs Linux. Elsewhere, leave it out to use the sandbox.")
        names = [os.environ[_CHOICE]] if os.environ.get(_CHOICE) else ["podman", "docker"]
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            raise InputError(f"`container` needs {' or '.join(names)}, which is not on your PATH.")
        return cls(program)

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if _ITS_VARIABLES.fullmatch(name)}

    @cached_property
    def podman(self) -> bool:
        """By what it says, since podman is often installed under Docker's name."""
        return "podman" in self._call("--version").stdout.lower()

    @cached_property
    def user(self) -> str:
        """The one inside whose files belong to this user outside."""
        rootless = self.podman or "rootless" in self._call("info").stdout
        return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"

    def gpu_flags(self, cards: list[str]) -> list[str]:
        if self.podman:
            return [f"--device=nvidia.com/gpu={card}" for card in cards]
        return [f'--gpus="device={",".join(cards)}"'] if cards else []

    def image_id(self, name: str) -> str | None:
        """The digest of an image that is on this machine."""
        found = self._call("image", "inspect", "--format={{.Id}}", "--", name)
        return None if found.returncode else f"sha256:{found.stdout.strip().rpartition(':')[2]}"

    def pull(self, name: str) -> None:
        self._show(f"The image {name} is not here, and could not be pulled", "pull", "--", name)

    def build(self, file: Path, tag: str) -> None:
        flags = f"--file={file}", f"--tag={tag}", str(file.parent)
        self._show(f"The image could not be built from {file.name}", "build", *flags)

    def _call(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def _show(self, failure: str, *words: str) -> None:
        """This can take minutes, so the user sees its progress."""
        status = subprocess.call(
            [self.program, *words], stdin=subprocess.DEVNULL, stdout=sys.__stderr__
        )
        if status:
            raise InputError(f"{failure}. {Path(self.program).name} has said why, above.")
