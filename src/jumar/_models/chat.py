"""OpenAI's chat completions, spoken directly.

A server of the user's own can answer in milliseconds, and an SDK would then cost more than a trial.
"""

import json
import re
import threading
from concurrent.futures import Future
from typing import Any

import httpx2

from jumar._models.address import Address
from jumar._models.connection import TIMEOUT, CallFailure, CallRequest, ModelReply, limit_size
from jumar._models.gateway import openai_format

_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class ChatConnection:
    takes_effort = True

    def __init__(self, address: Address) -> None:
        self._address = address
        self._client = httpx2.Client(
            headers={
                "Authorization": f"Bearer {address.key()}",
                "Content-Type": "application/json",
            },
            timeout=TIMEOUT,
            limits=httpx2.Limits(max_connections=None),
            follow_redirects=True,
        )

    def send(self, request: CallRequest) -> Future[ModelReply]:
        future: Future[ModelReply] = Future()
        future.set_running_or_notify_cancel()

        def ask() -> None:
            try:
                future.set_result(_reply(self._post(self._body(request))))
            except CallFailure as failure:
                future.set_exception(failure)
            except Exception as error:
                unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                future.set_exception(CallFailure(str(error) or type(error).__name__, free=unsent))

        threading.Thread(target=ask, daemon=True).start()  # so that Ctrl-C need not wait for it
        return future

    def close(self) -> None:
        self._client.close()

    def _body(self, request: CallRequest) -> openai_format.Json:
        said = (("system", request.prompt.system), ("user", request.prompt.user))
        return {
            "model": self._address.name,
            "messages": [{"role": r, "content": text} for r, text in said if text or r == "user"],
            "max_tokens" if request.legacy else "max_completion_tokens": request.cap,
            **({"store": False} if self._address.stores else {}),
            **({"reasoning_effort": request.effort} if request.effort else {}),
        }

    def _post(self, body: openai_format.Json) -> bytes:
        data = bytearray()
        url = self._address.url + openai_format.CHAT.path
        with self._client.stream("POST", url, content=json.dumps(body)) as response:
            for piece in response.iter_bytes():
                data += piece
                limit_size(len(data))
        if response.is_success:
            return bytes(data)
        said, pause = data[:4096].decode(errors="replace"), response.headers.get("Retry-After", "")
        raise CallFailure(
            said,
            response.status_code,
            retry_after=float(pause) if re.fullmatch(r"\d+(\.\d+)?", pause) else None,
            free=True,
            no_credit="insufficient_quota" in said,
        )


def _reply(data: bytes) -> ModelReply:
    try:
        message = json.loads(data)
        choice = message["choices"][0]
        text = _text(choice["message"].get("content"))
        usable = not message.get("error") and not openai_format.failed(message)
    except (ValueError, LookupError, TypeError, AttributeError):
        usable = False
    if not usable:
        raise CallFailure(f"it sent no usable reply: {data[:500].decode(errors='replace')}")
    finish = "content_filter" if choice["message"].get("refusal") else choice.get("finish_reason")
    tokens = openai_format.tokens(message, openai_format.CHAT)
    return ModelReply(_THOUGHTS.sub("", text), tokens, finish)


def _text(content: Any) -> str:
    """Some servers send a list of parts, with the reasoning as one of them."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] == "text")
