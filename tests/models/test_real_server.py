"""Opt-in: a whole run against a real OpenAI-compatible server. See docs/models.md."""

import os

import pytest
from support.tasks import simple

import jumar

URL, MODEL = os.environ.get("JUMAR_TEST_BASE_URL"), os.environ.get("JUMAR_TEST_MODEL")


@pytest.mark.skipif(not (URL and MODEL), reason="set JUMAR_TEST_BASE_URL and JUMAR_TEST_MODEL")
def test_a_real_models_replies_are_handled_and_billed(root):
    result = jumar.run(
        simple(root),
        model=MODEL,
        base_url=URL,
        price=(1, 1),
        max_tokens=120,
        trials=2,
        cost=0.012,
        workers=1,
    )
    assert result.verdict
    assert len(result.candidates) > 1
    assert 0 < result.cost <= 0.012
    assert all(candidate.status == "ok" or candidate.reason for candidate in result.candidates)
    assert not any("no usage" in warning for warning in result.warnings)
