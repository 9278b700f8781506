"""The task's own tests: run once for each version of the files, and kept in the ledger."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.records import Tested
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.protocols import Outcome, TrialRequest
from jumar._kernel.task import Version
from jumar._text import count

PASSED = "passed"
"""Among the metrics of a test's `Outcome`: how many tests passed, if the output says."""
_PATIENCE_FACTOR, _LEAST_PATIENCE = 10, 120.0


class Tests:
    def __init__(
        self, state: State, measure: Callable[[TrialRequest, LedgerMeter], Outcome]
    ) -> None:
        self._state, self._measure = state, measure
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def run(self, version: Version, meter: LedgerMeter) -> Outcome:
        """Its status is `ok` if they pass. The caller holds a slot."""
        state, key = self._state, _key(version)
        originals = state.task.own_tests is None
        if originals and version != state.version(0) and not tested(state, 0):
            self.run(state.version(0), meter)  # an inner run has had no preflight
        with state.lock:
            lock = self._locks[key]
        with lock:
            if key not in state.tests:
                original = tested(state, 0)
                patience = (
                    max(_LEAST_PATIENCE, _PATIENCE_FACTOR * original.wall) if original else None
                )
                order = TrialRequest(
                    **vars(version),
                    split="public",
                    seed=state.seed("test"),
                    default_timeout=patience,
                    test=True,
                )
                began = time.monotonic()
                outcome = self._measure(order, meter)
                wall = time.monotonic() - began - outcome.waited
                if original and outcome.status == "ok" and originals:
                    outcome = _as_many(outcome, state.outcome(original))
                detail = state.ledger.put(json.dumps(vars(outcome)))
                state.record(Tested(version=key, wall=wall, detail=detail))
        return state.outcome(state.tests[key])


def tested(state: State, candidate: int) -> Tested | None:
    return state.tests.get(_key(state.version(candidate))) if state.task.test else None


def _key(version: Version) -> str:
    return digest(json.dumps([dict(version.files), dict(version.modes)], sort_keys=True))


def _as_many(ours: Outcome, original: Outcome) -> Outcome:
    """Code that skips the tests, or exits in the middle of them, also ends with status 0."""
    passed, needed = (int(one.metrics.get(PASSED, 0)) for one in (ours, original))
    if passed >= needed:
        return ours
    reason = (
        f"`test` reports {count(passed, 'passed test')}, and the original's has {needed:,}. No "
        "test may be skipped or removed."
    )
    return replace(ours, status="test_failed", reason=reason)
