"""The runner that gives each job a new container, in which its grants are mounted."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from jumar._kernel.errors import InputError
from jumar._sandbox.container.engine import Engine
from jumar._sandbox.container.mounts import mount
from jumar._sandbox.job import Container, Job, Support, WarmStart
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.spawner import Spawner

_GPUS = "CUDA_VISIBLE_DEVICES"
_FLAGS = ("--pull=never", "--log-driver=none", "--security-opt=no-new-privileges")
_FLAGS_FOR_MOUNTS = ("--security-opt=label=disable",)  # SELinux would otherwise deny them


class ContainerRunner(Spawner):
    confines = True

    def __init__(self, image: str, pass_fds: Sequence[int] = ()) -> None:
        self._engine, self._image = Engine.find(), image
        if not self._engine.image_id(image):
            raise InputError(
                f"The run's image, {image}, is not on this machine. Load it here, or start a new "
                "run. On a cluster, every node needs it."
            )
        super().__init__(pass_fds)

    @property
    def support(self) -> Support:
        return Support(problem=None, ports=True, loopback="namespace")

    def warm_up(self, warm_start: WarmStart) -> bool:
        return False

    def start(self, job: Job) -> None:
        engine, grants = self._engine, job.grants
        cards = re.findall(r"[^,]+", job.env.get(_GPUS, ""))
        flags = [
            *_FLAGS,
            *_FLAGS_FOR_MOUNTS,
            f"--user={engine.user}",
            f"--network={'host' if grants.network else 'none'}",
            *([f"--shm-size={job.memory}"] if job.memory else []),
            *engine.gpu_flags(cards),
            *(mount(path, path, "readonly") for path in _mountable(grants.read, grants.write)),
            *(mount(path, path) for path in _mountable(grants.write, [])),
        ]
        inside = Container(
            engine=engine.program, env=engine.variables, flags=flags, image=self._image
        )
        renumbered = {_GPUS: ",".join(map(str, range(len(cards))))}
        super().start(replace(job, env=job.env | renumbered, container=inside))


def _mountable(paths: list[str], taken: list[str]) -> list[str]:
    """The container has devices of its own."""
    own = (path for path in dict.fromkeys(paths) if path not in (*DEVICES, *taken))
    return [path for path in own if os.path.isdir(path) or os.path.isfile(path)]
