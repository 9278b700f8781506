import pytest
from support.private.top import start


@pytest.fixture
def judge(root):
    """`jumar judge` in this process."""
    return lambda **flags: start("judge", **{"task": root, **flags}).result()
