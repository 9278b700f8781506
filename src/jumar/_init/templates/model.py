"""A random forest on numbers, categories, dates and words."""

import re
from collections import Counter
from datetime import datetime
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction import DictVectorizer

TREES = 40  # tune: 10..200 log
MIN_LEAF = 5  # tune: 1..50 log
FEATURE_SHARE = 0.3  # tune: 0.05..1
MOST_FEATURES = 1000  # tune: off
MOST_ROWS_PER_TREE = 20000  # tune: off
MOST_ROWS = 100000  # tune: off
SMOOTHING = 0.01  # tune: off
# Chinese, Japanese and Thai put no spaces between words, so each character counts as one.
WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")

Row = dict[str, Any]


def features(row: Row, kinds: dict[str, str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, kind in kinds.items():
        value = row[name]
        if value is None:
            found[f"{name} is blank"] = 1
        elif kind == "number":
            found[name] = max(-1e30, min(value, 1e30))  # the forest works in 32 bits
        elif kind == "category":
            found[f"{name} = {value}"] = 1
        elif kind == "text":
            found |= {f"{name} has {word}": 1 for word in WORD.findall(value.lower())}
        elif kind == "date":
            when = datetime.fromisoformat(value)
            found[name] = when.toordinal()
            found[f"{name} month"] = when.month
            found[f"{name} weekday"] = when.weekday()
            found[f"{name} hour"] = when.hour
    return found


def fit_predict(
    rows: list[Row], targets: list[Any], queries: list[Row], kinds: dict[str, str], seed: int
) -> list[Any]:
    """For each query, a number; or, if the targets are class names, {class: probability}."""
    every = len(rows) // MOST_ROWS + 1
    rows, targets = rows[::every], targets[::every]
    known = [features(row, kinds) for row in rows]
    counts = Counter(name for row in known for name in row)
    encoder = DictVectorizer(dtype=np.float32).fit([dict(counts.most_common(MOST_FEATURES))])
    classify = isinstance(targets[0], str)
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(
        n_estimators=TREES,
        min_samples_leaf=MIN_LEAF,
        max_features=float(FEATURE_SHARE),
        max_samples=min(len(rows), MOST_ROWS_PER_TREE),
        random_state=seed,
    )
    forest.fit(encoder.transform(known).toarray(), targets)
    asked = encoder.transform(features(row, kinds) for row in queries).tocsr()
    asked.indices, asked.indptr = asked.indices.astype(np.int32), asked.indptr.astype(np.int32)
    if not classify:
        return list(forest.predict(asked))
    chances = (1 - SMOOTHING) * forest.predict_proba(asked) + SMOOTHING / len(forest.classes_)
    return [dict(zip(forest.classes_, row, strict=True)) for row in chances]
