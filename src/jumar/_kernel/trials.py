"""Running one trial for the kernel: retry outages, apply `require`, write it down."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InfrastructureError, JumarError
from jumar._kernel.ledger.records import Measured, Origin, Phase
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.protocols import Measure, Outcome, TrialRequest
from jumar._kernel.scores import counted, plainly_unmet
from jumar._kernel.seeds.calls import Redraw
from jumar._kernel.task import Split, Version
from jumar._kernel.testing import Tests

_OUTAGE_PAUSES = (0.2, 1.0, 5.0)
_PATIENCE_FACTOR, _LEAST_PATIENCE = 10, 60.0

T = TypeVar("T")


class Trials:
    def __init__(self, state: State, measure: Measure) -> None:
        self.state, self.measure = state, measure
        self._slots = threading.Semaphore(measure.slots)
        self._tests = Tests(state, self._despite_outages)
        self._recovers: bool | None = None

    def run(
        self,
        budget: Budget,
        candidate: int | Version,
        phase: Phase,
        split: Split,
        seed: int,
        origin: Origin | None = None,
        *,
        again: bool = False,
        redraw: Redraw | None = None,
        check: Callable[[Outcome], str | None] = lambda outcome: None,
    ) -> Measured:
        """Measure a candidate, or files that are none. A trial is run twice only if `again`.

        `check` may give a reason why a good outcome breaks a bound.
        """
        state = self.state
        key = candidate if isinstance(candidate, int) else None
        with state.lock:
            if not again and (done := state.latest.get((key, phase, split, seed))):
                return done
        version = state.version(candidate) if isinstance(candidate, int) else candidate
        # The original's first trial is weighty too: it shows what one of the verdict's will take.
        for_verdict = (
            phase == "verdict" or split == "sealed" or not state.history.candidates[0].scores
        )
        for_verdict |= phase == "probe" and key is not None
        order = TrialRequest(
            **vars(version),
            split=split,
            seed=seed,
            default_timeout=self._default_timeout(split),
            for_verdict=for_verdict,
            redraw=redraw or state.redraw,
            stop_diverged=bool(key) and self._nan_is_fatal(),
        )
        meter = LedgerMeter(state, budget)
        outcome = self.test(budget, version) if key else Outcome()
        with self._slots:
            began = time.monotonic()
            if outcome.status == "ok":
                outcome = counted(self._despite_outages(order, meter), state, split)
            else:
                outcome = replace(outcome, metrics={}, waited=0.0)
            wall = time.monotonic() - began - outcome.waited
        if key and phase == "search":
            check = partial(plainly_unmet, state)
        if outcome.status == "ok" and (reason := check(outcome)):
            outcome = replace(outcome, status="unmet", reason=reason, score=None)
        trial = Measured(
            candidate=key,
            phase=phase,
            split=split,
            seed=seed,
            status=outcome.status,
            reason=outcome.reason,
            score=outcome.score,
            seconds=outcome.seconds,
            wall=wall,
            cost=meter.spent,
            calls=tuple(meter.calls),
            detail=state.ledger.put(json.dumps(vars(outcome))),
            node=outcome.node,
            origin=origin,
        )
        state.record(trial)
        return trial

    def test(self, budget: Budget, version: Version) -> Outcome:
        """Run the task's own tests, unless that is done. With none, every version passes."""
        if not self.state.task.test:
            return Outcome()
        with self._slots:
            return self._tests.run(version, LedgerMeter(self.state, budget))

    def probe(self, budget: Budget, candidate: int, command: str, seconds: float) -> Outcome:
        """It holds a slot, as a trial does, so that it disturbs no timing."""
        state = self.state
        order = TrialRequest(
            **vars(state.version(candidate)),
            split="public",
            seed=state.seed("look"),
            default_timeout=seconds,
            probe=command,
        )
        with self._slots:
            return self._despite_outages(order, LedgerMeter(state, budget))

    def _nan_is_fatal(self) -> bool:
        """Not if the original prints nan and still gets a score, as before a buffer has filled."""
        state = self.state
        if self._recovers is None and (good := [t for t in state.trials[0] if t.status == "ok"]):
            self._recovers = state.outcome(good[0]).not_finite
        return self._recovers is False

    def verify(self) -> None:
        for caveat in self.measure.verify(LedgerMeter(self.state, Budget(Limits()))):
            self.state.warn(caveat, caveat=True)

    def each(self, budget: Budget, job: Callable[[T], object], items: Iterable[T]) -> None:
        """Do `job` for each item, on all slots. After a failure, no new job starts."""
        failed = threading.Event()

        def guarded(item: T) -> None:
            try:
                if not failed.is_set():
                    job(item)
            except BaseException:
                failed.set()
                raise

        with ThreadPoolExecutor(self.measure.slots) as pool:
            try:
                for future in as_completed([pool.submit(guarded, item) for item in items]):
                    future.result()
            except KeyboardInterrupt:
                budget.cancel()
                raise

    def _despite_outages(self, order: TrialRequest, meter: LedgerMeter) -> Outcome:
        pauses = iter(_OUTAGE_PAUSES)
        while True:
            meter.check()
            try:
                return self.measure.measure(order, meter)
            except InfrastructureError as outage:
                if (pause := next(pauses, None)) is None:
                    return self._unless_the_candidates(outage, order, meter)
                meter.warn(f"A trial is repeated, as its candidate was not at fault: {outage}")
                meter.sleep(pause)

    def _unless_the_candidates(
        self, outage: InfrastructureError, order: TrialRequest, meter: LedgerMeter
    ) -> Outcome:
        """A model's outage that spares the original, and meets this candidate again, is its own."""
        original, works = replace(order, **vars(self.state.version(0))), False
        with suppress(InfrastructureError):
            if meter.calls and order != original:
                works = self.measure.measure(original, meter).status == "ok"
        if not works:
            raise JumarError(f"Trials cannot run at present: {outage}") from outage
        try:
            return self.measure.measure(order, meter)
        except InfrastructureError as again:
            return Outcome(
                status="crashed", reason=f"Unlike the original, it always meets: {again}"
            )

    def _default_timeout(self, split: Split) -> float | None:
        """None until the original has shown how long a trial takes."""
        with self.state.lock:
            walls = [
                t.wall for t in self.state.trials[0] if (t.phase, t.split) == ("preflight", split)
            ]
        return max(_LEAST_PATIENCE, _PATIENCE_FACTOR * max(walls)) if walls else None
