"""Comparing what a command prints with what an earlier Jumar printed."""

import pytest


def assert_holds(now, then):
    """A later Jumar may add fields."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)
