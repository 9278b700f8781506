"""A stand-in for what MLE-bench's graders use of `mlebench.utils`."""

import importlib
import logging
from typing import Any


def get_logger(name: str, *_: Any, **__: Any) -> logging.Logger:
    return logging.getLogger(name)


def import_fn(name: str) -> Any:
    module, _, function = name.partition(":")
    return getattr(importlib.import_module(module), function)


def read_csv(*arguments: Any, **keywords: Any) -> Any:
    pandas = importlib.import_module("pandas")
    return pandas.read_csv(*arguments, **{"float_precision": "round_trip", **keywords})
