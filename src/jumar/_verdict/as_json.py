"""A result as `--json` prints it."""

import json
from dataclasses import asdict
from typing import Any


class Json:
    def to_dict(self: Any) -> dict[str, Any]:
        """As `--json` prints it."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), allow_nan=False))
        return plain
