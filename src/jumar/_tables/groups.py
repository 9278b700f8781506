"""Rows that have something in common."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(rows: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def repeats(keys: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """For each key that came before: its first position, and this one."""
    first: dict[Hashable, int] = {}
    return (
        (earlier, at) for at, key in enumerate(keys) if (earlier := first.setdefault(key, at)) != at
    )
