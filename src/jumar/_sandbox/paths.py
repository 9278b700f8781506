"""Which paths a confined process needs, and how to grant a folder less some of its contents."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

# /etc is not granted whole: it holds password hashes, host keys and package index tokens.
_SYSTEM = """
    /bin /sbin /lib /lib32 /lib64 /libx32 /usr /proc /sys /nix/store
    /etc/alternatives /etc/ld.so.* /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts
    /etc/hostname /etc/host.conf /etc/resolv.conf /etc/gai.conf /etc/services /etc/protocols
    /etc/localtime /etc/timezone /etc/locale.alias /etc/*-release /etc/debian_version
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/tls/certs
    /etc/pki/tls/openssl.cnf /etc/crypto-policies /etc/ca-certificates /etc/fonts /etc/mime.types
    /etc/python3* /etc/java* /etc/R /etc/perl /etc/OpenCL /etc/matplotlibrc /etc/terminfo
    /opt/homebrew /opt/cuda* /opt/rocm* /opt/nvidia /opt/intel
    /System /Library/Developer /Library/Frameworks /Applications/Xcode.app /private/var/select
    /dev/random /dev/urandom
"""
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/shm")
"""Writable by every process. Python's multiprocessing cannot do without /dev/shm."""


def system_paths() -> list[Path]:
    return [Path(path) for pattern in _SYSTEM.split() for path in sorted(glob.glob(pattern))]


def mirror(folder: Path, at: Path, denied: Collection[Path]) -> Path:
    """Make `at` show `folder` less what is `denied`, through links. Unlike a folder from
    `grant_except`, it can be listed."""
    real = folder.resolve()
    if real in denied or os.path.lexists(at) or at.parent.resolve() != at.parent:
        return at
    at.parent.mkdir(parents=True, exist_ok=True)
    if not any(path.is_relative_to(real) for path in denied):
        at.symlink_to(real)
        return at
    at.mkdir()
    for child in real.iterdir():
        if child.is_symlink():
            (at / child.name).symlink_to(child)
        else:
            mirror(child, at / child.name, denied)
    return at


def grant_except(paths: Iterable[Path], denied: Collection[Path]) -> list[str]:
    """Real paths that cover `paths`, and nothing that is `denied` or beneath it.

    Grants can only allow. So a folder that holds something denied is replaced by its other
    children; the folder itself then cannot be listed. `denied` must be real paths.
    """
    blocked = set(denied)
    above = {folder for path in blocked for folder in path.parents}

    def pieces(path: Path) -> Iterator[Path]:
        if path in blocked:
            return
        if path not in above:
            yield path
            return
        for child in sorted(path.iterdir()):
            if not child.is_symlink():  # its target is either granted in its own right, or not
                yield from pieces(child)

    real = dict.fromkeys(Path(os.path.realpath(path)) for path in paths)
    allowed = [path for path in real if path.exists() and blocked.isdisjoint(path.parents)]
    granted = dict.fromkeys(piece for path in allowed for piece in pieces(path))
    return [str(path) for path in granted if granted.keys().isdisjoint(path.parents)]
