"""OpenAI's chat completions, as other servers speak them."""

from typing import Any, Self

from pydantic_ai.models.openai import OpenAIChatModel

_FINISHES = ("stop", "length", "tool_calls", "content_filter")


class ChatModel(OpenAIChatModel):
    """Many servers leave out fields that say nothing of the reply, or send its text in parts."""

    @classmethod
    def at(cls, name: str, provider: Any) -> Self:
        # Code may well hold `<think>`, so only a reply's opening is taken for reasoning.
        return cls(name, provider=provider, profile={"thinking_tags": ("\0<", "\0>")})

    def validate_completion(self, response: Any) -> Any:
        response.id, response.object = str(response.id), "chat.completion"
        response.model, response.created = response.model or self.model_name, 1
        for index, choice in enumerate(response.choices or ()):
            if choice.finish_reason == "error" or getattr(choice, "error", None):
                raise ValueError(f"it sent no usable reply: {getattr(choice, 'error', 'an error')}")
            choice.index, choice.message.role = index, "assistant"
            if choice.finish_reason not in _FINISHES:
                choice.finish_reason = "stop"
            if isinstance(parts := choice.message.content, list):
                choice.message.content = "".join(p["text"] for p in parts if p["type"] == "text")
        if usage := response.usage:
            usage.prompt_tokens = sent = usage.prompt_tokens or 0
            # Some servers leave reasoning out of the output, and count it only in the total.
            usage.completion_tokens = max(
                usage.completion_tokens or 0, (usage.total_tokens or 0) - sent
            )
            usage.total_tokens = sent + usage.completion_tokens
        return super().validate_completion(response)
