"""The file that `jumar proxy build` writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from jumar._kernel.errors import InputError
from jumar._project.outputs import write_output
from jumar._proxy.items.curves import Responses
from jumar._proxy.items.matrix import BuiltOn
from jumar._proxy.items.prediction import Predictor

FORMAT = 1


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Accuracy(_Part):
    """On held-out models, beside the plain mean of random items under the same limits."""

    models: int
    error: float
    """Mean absolute, on [0, 1]."""
    random_error: float
    pa: float | None
    """Pairwise agreement, in percent, among models held out together; None if they all tie."""
    random_pa: float | None


class Validation(_Part):
    random_split: Accuracy
    stronger: Accuracy


class Size(Validation):
    items: int


class PastModel(_Part):
    score: float
    predicted: float | None
    """When it was held out at random. None if it had no score on that fold's items."""
    predicted_from_weaker: float | None
    """When the strongest models were held out, if it is one of them."""


class Parameters(_Part):
    """A `Predictor`, whose classes explain the fields."""

    expected: list[list[float]]
    slopes: list[list[float]]
    loadings: list[list[float]]
    scores: list[float] = Field(min_length=2)
    total_factors: list[list[float]]
    total_noise: list[float]
    dispersion: float = Field(gt=0)
    reach: float = Field(gt=0)

    @classmethod
    def of(cls, predictor: Predictor, reach: float) -> Self:
        arrays = {k: v.tolist() for k, v in asdict(predictor.ladder).items() if k != "size"}
        return cls(**arrays, dispersion=predictor.dispersion, reach=reach)


class Proxy(_Part):
    format: int = FORMAT
    items: list[str] = Field(min_length=1)
    weights: dict[str, float]
    benchmark_items: int
    fitted_range: tuple[float, float]
    cost: float | None
    """Of the chosen items, where costs are known."""
    benchmark_cost: float | None
    metric: str | None
    """As --metric gave it."""
    metrics: dict[str, str] | None = None
    """By chosen item, the metric that was read, where its file said. None: it was not stored."""
    seed: int
    validation: Validation
    sizes: list[Size]
    models: dict[str, PastModel]
    warnings: list[str]
    parameters: Parameters

    @classmethod
    def read(cls, path: Path) -> "Proxy":
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {stored['format']}, from a later Jumar; this one reads "
                    f"format {FORMAT}. Upgrade Jumar."
                )
            return cls.model_validate(stored)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                f"{path} is not a proxy as `jumar proxy build` wrote it. Give that file first, "
                "unedited."
            ) from None

    def write(self, path: Path) -> None:
        write_output(path, f"{self.model_dump_json()}\n".encode())

    @property
    def built_on(self) -> BuiltOn:
        if self.metrics is None and self.metric:
            return dict.fromkeys(self.items, (self.metric, *self.metric.split("+")))
        return {item: [name] for item, name in (self.metrics or {}).items()}

    @property
    def predictor(self) -> Predictor:
        arrays = self.parameters.model_dump(exclude={"dispersion", "reach"})
        ladder = Responses(size=self.benchmark_items, **{k: np.array(v) for k, v in arrays.items()})
        return Predictor(ladder, self.parameters.dispersion, self.fitted_range)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        ladder = self.predictor.ladder
        levels, items, factors = len(ladder.scores), len(self.items), ladder.loadings.shape[-1]
        if not (
            items == len(set(self.items)) <= self.benchmark_items
            and ladder.expected.shape == ladder.slopes.shape == (levels, items)
            and ladder.loadings.shape == (items, factors)
            and ladder.total_factors.shape == (levels, factors + 1)
            and len(ladder.total_noise) == levels
        ):
            raise ValueError("its parts do not fit together")
        return self
