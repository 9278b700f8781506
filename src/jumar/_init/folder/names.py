"""What the name of a printed number says of it."""

import re

from jumar._kernel.task import Direction

_WAYS: dict[Direction, str] = {
    "min": "loss error err rmse mse mae mape rmsle nll logloss perplexity ppl bpb bpc wer cer "
    "brier cost regret latency seconds runtime",
    "max": "accuracy acc auc auroc f1 r2 precision recall bleu rouge iou dice ndcg reward fitness "
    "throughput speedup sharpe",
}
_TURNING = "neg negative minus inverse reduction drop gap saved delta"
HELD_OUT = "val valid validation test testing dev eval holdout"
TRAINING = "train training"
SCORES = "score objective metric result"
COUNTERS = "epoch epochs step steps iter iteration batch fold seed lr rate rank device version"
COSTS = "time took elapsed seconds second runtime latency throughput mfu memory params parameters"


def words(name: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z\d]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def has(name: str, *lists: str) -> bool:
    return not words(name).isdisjoint(" ".join(lists).split())


def direction_of(name: str) -> Direction | None:
    ways = [way for way, known in _WAYS.items() if has(name, known)]
    return ways[0] if len(ways) == 1 and not has(name, _TURNING) else None


def is_measure(name: str) -> bool:
    return has(name, *_WAYS.values(), SCORES)
