"""Starting spawners as Docker's default seccomp profile would: with no way to make a namespace."""

import struct

from jumar._sandbox import spawner

# unshare, setns, mount, pidfd_getfd and kcmp
DENIED = {"x86_64": [272, 308, 165, 438, 312], "aarch64": [97, 268, 40, 438, 272]}
PRELUDE = """\
import ctypes, struct
code, libc, word = {code!r}, ctypes.CDLL(None), ctypes.c_ulong
program = struct.pack("HP", len(code) // 8, ctypes.cast(code, ctypes.c_void_p).value)
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), program) == 0
"""


def before_each_spawner(monkeypatch, code):
    real = spawner.python_calling

    def python_calling(module):
        *command, main = real(module)
        return [*command, f"{code}\n{main}"]

    monkeypatch.setattr(spawner, "python_calling", python_calling)


def deny(monkeypatch, numbers):
    """Each spawner, and all that it starts, gets EPERM from these system calls."""
    steps = [(0x20, 0, 0, 0)]
    for number in numbers:
        steps += [(0x15, 0, 1, number), (6, 0, 0, 0x50001)]
    code = b"".join(struct.pack("HBBI", *step) for step in [*steps, (6, 0, 0, 0x7FFF0000)])
    before_each_spawner(monkeypatch, PRELUDE.format(code=code))
