import pytest

from jumar._api import start


@pytest.fixture
def judge(root):
    """`jumar judge` in this process."""
    return lambda **flags: start("judge", **{"task": root, **flags}).result()
