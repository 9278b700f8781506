"""Stands in for the one class of OpenEvolve's that evaluators import."""

from __future__ import annotations

from typing import Any


class EvaluationResult:
    def __init__(self, metrics: dict[str, Any], artifacts: dict[str, Any] | None = None) -> None:
        self.metrics = metrics
        self.artifacts = {} if artifacts is None else artifacts

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return len(self.artifacts) > 0

    def get_artifact_keys(self) -> list[str]:
        return [*self.artifacts]

    def get_artifact_size(self, key: str) -> int:
        content = self.artifacts.get(key, b"")
        return len(content if isinstance(content, bytes) else str(content).encode())

    def get_total_artifact_size(self) -> int:
        return sum(map(self.get_artifact_size, self.artifacts))
