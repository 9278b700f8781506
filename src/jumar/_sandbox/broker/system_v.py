"""System V shared memory, semaphores and queues: a job has its own keys, and only its own ids."""

import errno
from contextlib import suppress

from jumar._sandbox import linux
from jumar._sandbox.broker.syscall import Syscall, int32, refusal

_PRIVATE, _CREATE, _EXCLUSIVE, _REMOVE = 0, 0o1000, 0o2000, 0
_USES = ("shmat", "shmctl", "semop", "semtimedop", "semctl", "msgsnd", "msgrcv", "msgctl")


class SystemV:
    def __init__(self) -> None:
        self._made: dict[tuple[str, int], int | None] = {}  # keys, by kind and id; None if removed
        self.handlers = {
            **dict.fromkeys(("shmget", "semget", "msgget"), self._get),
            **dict.fromkeys(_USES, self._use),
        }

    def close(self) -> None:
        for kind, number in (made for made, key in self._made.items() if key is not None):
            with suppress(OSError):
                linux.call(f"{kind}ctl", number, _REMOVE, _REMOVE, 0)

    def _get(self, call: Syscall) -> int | None:
        kind, key = call.name[:3], int32(call.arguments[0])
        *size, flags = call.arguments[1 : 2 if kind == "msg" else 3]
        if key != _PRIVATE:
            for (its_kind, number), its_key in self._made.items():
                if (its_kind, its_key) == (kind, key):
                    return -errno.EEXIST if flags & _CREATE and flags & _EXCLUSIVE else number
            if not flags & _CREATE:
                raise refusal(errno.ENOENT)
        number = linux.call(call.name, _PRIVATE, *size, flags)
        self._made[kind, number] = key
        return number

    def _use(self, call: Syscall) -> int | None:
        """The id is in a register, so it cannot change after this check."""
        made = call.name[:3], int32(call.arguments[0])
        if made not in self._made:
            raise refusal(errno.EINVAL)
        command = int32(call.arguments[2 if call.name == "semctl" else 1])
        if call.name.endswith("ctl") and command == _REMOVE:
            self._made[made] = None  # the key is free, but the memory can still be attached
        return None
