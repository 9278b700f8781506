"""A sandboxed process's end of its channel: JSON lines on a socket that arrives as its input."""

import json
import os
import socket
from collections.abc import Iterator
from typing import Any

from jumar._kernel.errors import LabError


class Channel:
    def __init__(self) -> None:
        self._file = socket.socket(fileno=os.dup(0)).makefile("rwb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def orders(self) -> Iterator[Any]:
        while line := self._file.readline():
            yield json.loads(line)

    def send(self, **message: Any) -> None:
        self._file.write(json.dumps(message).encode() + b"\n")
        self._file.flush()

    def call(self, call: str, arguments: dict[str, Any]) -> Any:
        self.send(call=call, arguments=arguments)
        answer = json.loads(self._file.readline())
        if "error" in answer:
            raise LabError(answer["error"])
        return answer["value"]
