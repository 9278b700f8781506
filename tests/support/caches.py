"""Prompt caches that follow each provider's documented rules. A token is four characters."""

import json
from bisect import bisect_left

_MARKS = ("cache_control", "prompt_cache_breakpoint")
_LEAST_TOKENS, _LOOK_BACK, _MOST_MARKS = 1024, 20, 4


def blocks(body):
    """A request's content in the order in which it is cached, each part with whether it is marked."""
    found = []

    def walk(value):
        if isinstance(value, list):
            for inner in value:
                walk(inner)
        elif isinstance(value, str):
            found.append([value, False])
        elif "cachePoint" in value:
            found[-1][1] = True
        elif isinstance(inner := value.get("content") or value.get("parts"), list | str):
            walk(inner)
            found[-1][1] |= any(mark in value for mark in _MARKS)
        else:
            plain = {key: one for key, one in value.items() if key not in _MARKS}
            found.append([value.get("text") or json.dumps(plain), len(plain) < len(value)])

    keys = "tools system instructions systemInstruction messages input contents"
    for part in [body.get("toolConfig", {}).get("tools"), *map(body.get, keys.split())]:
        walk(part or [])
    return found


class MarkedCache:
    """Anthropic, Bedrock, and OpenAI from GPT-5.6: a prefix is written only where it is marked."""

    def __init__(self):
        self.written = set()

    def tokens(self, body):
        parts = blocks(body)
        implicit = body.get("prompt_cache_options", {}).get("mode") == "implicit"
        parts[-1][1] |= implicit or "cache_control" in body
        marks = [at for at, (_, marked) in enumerate(parts, 1) if marked]
        assert len(marks) <= _MOST_MARKS
        prefixes = ["\0".join(text for text, _ in parts[:end]) for end in range(len(parts) + 1)]
        reach = (
            prefixes[at] for mark in marks for at in range(max(mark - _LOOK_BACK, 0), mark + 1)
        )
        hit = max((len(prefix) for prefix in reach if prefix in self.written), default=0)
        self.written |= {prefixes[at] for at in marks if len(prefixes[at]) >= 4 * _LEAST_TOKENS}
        return len(prefixes[-1]) // 4, hit // 4


class PrefixCache:
    """Gemini, earlier models of OpenAI's, and local servers: any long enough prefix, in steps."""

    def __init__(self):
        self.seen = []

    def tokens(self, body):
        text = "\0".join(text for text, _ in blocks(body))
        hit = max((_shared(text, old) for old in self.seen[-10:]), default=0) // 4
        self.seen.append(text)
        return len(text) // 4, hit // 128 * 128 * (hit >= 2 * _LEAST_TOKENS)


def _shared(one, other):
    return bisect_left(range(len(one)), True, key=lambda end: not other.startswith(one[: end + 1]))
