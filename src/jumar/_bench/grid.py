"""Running every system on every task and seed. A cell that has a run carries on with that one."""

import queue
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from jumar._bench.cells import Cells
from jumar._bench.plan import Cell
from jumar._bench.row import Row
from jumar._bench.scale import Scale
from jumar._cluster.sizing import slot_size
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import AgentBroken, JumarError
from jumar._kernel.ledger.state import State
from jumar._project.config import Anchors
from jumar._project.snapshot import Snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.run import Callbacks, opened
from jumar._runs.search_run import SearchRun
from jumar._trials.slots import Slots, is_timed, plan_slots

Nodes = list[dict[str, float]]


def run_cells(stored: Cells, cells: Sequence[Cell], user: Callbacks) -> Iterator[Row]:
    """Side by side, each in one slot, so that the machine's size changes no search.

    Rows come as they are finished.
    """
    groups: dict[str, tuple[list[Slots], list[Cell]]] = {}
    with _cluster(cells[0].settings.ray) as nodes:
        for cell in cells:
            try:
                shares = _shares(stored.task(cell)[0], cell.settings.workers, nodes)
                groups.setdefault(repr(shares), (shares, []))[1].append(cell)
            except JumarError as error:
                yield replace(cell.blank, run=str(error))
        for shares, group in groups.values():
            yield from _side_by_side(stored, group, shares, user)


def _cluster(address: str | None) -> AbstractContextManager[Nodes | None]:
    if not address:
        return nullcontext()
    from jumar._cluster.pool import connected

    return connected(address)


def _shares(task: Snapshot, workers: int | None, nodes: Nodes | None) -> list[Slots]:
    """One for each run of this task that can go at once. On a cluster, Ray places them."""
    if nodes is None:
        slots = plan_slots(task, workers, most=None)
        return [replace(slots, gpus=[gpus], notes=[]) for gpus in slots.gpus]
    size = slot_size(nodes, [task.config], workers, alone=is_timed(task))
    whole = sum(node.get("CPU", 0) >= size.cpus for node in nodes)
    at_once = min(whole, workers or whole) if is_timed(task) else size.slots
    return [Slots([[]], size.cpus, size.memory, [])] * max(at_once, 1)


def _side_by_side(
    stored: Cells, cells: list[Cell], shares: list[Slots], user: Callbacks
) -> Iterator[Row]:
    free, guard = queue.SimpleQueue[Slots](), Budget(Limits())
    for share in shares:
        free.put(share)

    def finish(cell: Cell) -> Row:
        share = free.get()
        try:
            return _finish(stored, cell, replace(user, share=share, parent=guard))
        finally:
            free.put(share)

    with ThreadPoolExecutor(len(shares)) as pool:
        try:
            for future in as_completed([pool.submit(finish, cell) for cell in cells]):
                yield future.result()
        finally:
            guard.cancel()
            pool.shutdown(cancel_futures=True)


def _finish(stored: Cells, cell: Cell, user: Callbacks) -> Row:
    try:
        return _row(cell, stored.finish(cell, user))
    except AgentBroken as error:
        with opened(stored.folder(cell), SearchRun) as run:
            spent = replace(cell.blank, cost=run.state.cost, run=str(error))
        return replace(spent, status="no_model", score=0.0, success=False)
    except JumarError as error:
        return replace(cell.blank, run=str(error))


def _row(cell: Cell, folder: RunFolder) -> Row:
    with opened(folder, SearchRun) as run:
        result, state = run.result(), run.state
        if result.original is None:
            raise JumarError(f"The original gave no score in the verdict of {folder.path}.")
        best, last = _best_and_last(cell.config.anchors, state)
        # The gain, unlike the submission's mean, counts a pair in which it failed against it.
        gain = state.verdicts[-1].mean_gain
        gain = result.gain if gain is None else gain
        failed = result.result is None or gain is None
        raw = None if failed else result.original + state.task.final.sign * (gain or 0.0)
    return replace(
        cell.blank,
        status="no_model" if failed else "ok",
        raw=raw,
        shipped=result.original,
        score=_score(cell.config.anchors, state, result.original, raw),
        success=result.verdict == "improved",
        best=best,
        last=last,
        mechanism=result.label.mechanism if result.label else None,
        cost=result.cost,
        run=str(folder.path),
    )


def _best_and_last(anchors: Anchors, state: State) -> tuple[float | None, float | None]:
    """On the public split, which the anchors fit only if it has the sealed split's metric."""
    tried = [c for c in state.history.candidates.values() if state.trials.get(c.id)]
    means = [
        statistics.fmean(c.scores) if c.ok else None
        for c in (tried[0], state.history.best, tried[-1])
    ]
    if state.task.public != state.task.final or means[0] is None:
        return None, None
    try:
        best, last = (_score(anchors, state, means[0], mean) for mean in means[1:])
    except JumarError:
        return None, None
    return best, last


def _score(anchors: Anchors, state: State, shipped: float, raw: float | None) -> float:
    assert anchors.uninformative is not None and anchors.optimum is not None
    try:
        return Scale(
            direction=state.task.final.direction,
            uninformative=anchors.uninformative,
            shipped=shipped,
            optimum=anchors.optimum,
            transform=anchors.transform,
        ).score(raw)
    except ValueError as error:
        raise JumarError(f"The task's anchors do not fit its scores: {error}") from None
