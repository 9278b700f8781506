"""The tags around a model's reasoning, which some servers leave in the reply."""

import re

from jumar._kernel.task import Files

_NAMES = r"(?:\w{1,9}:)?(?:think|thinking|thought|thoughts|reasoning|scratchpad)"
_OPEN = re.compile(
    rf"<{_NAMES}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought"
)
_CLOSE = re.compile(
    rf"</{_NAMES}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>|assistantfinal"
)
_QUOTES = ("`", '"', "'")


def opens(line: str) -> bool:
    return bool(_OPEN.match(line.lstrip()))


def ends(line: str) -> bool:
    return bool(_CLOSE.search(line))


class Endings:
    """Tells the tag that ends reasoning from one that the model only writes about."""

    def __init__(self, reply: str, files: Files) -> None:
        self._reply, self._files = reply, files
        tags = _CLOSE.findall(reply)
        self.present = bool(tags)
        self._topic = len(tags) > 1 or any(tags[0] in text for text in files.values() if tags)

    def after(self, line: str) -> int | None:
        """Where the answer starts in a line of prose, if reasoning ends on that line."""
        for tag in reversed(list(_CLOSE.finditer(line))):
            before, after = line[max(tag.start() - 1, 0) : tag.start()], line[tag.end() :][:3]
            if before in _QUOTES and after[:1] in _QUOTES and after != "```":
                continue
            in_sentence = before in (" ", "(") or after[:1] in (",", ")", ".")
            stopped = line[max(tag.start() - 2, 0) : tag.start()] in (". ", "! ", "? ")
            if stopped or not (in_sentence and self._topic):
                return tag.end()
        return None

    def answer(self) -> str | None:
        """What follows the first tag, for a reply whose drafts cannot be read."""
        start, opened = 0, opens(self._reply)
        for line in self._reply.split("\n") if self.present else ():
            if (at := self.after(line)) is not None:
                in_file = _OPEN.search(self._reply, 0, start + at) or any(
                    line.strip() in text for text in self._files.values()
                )
                return self._reply[start + at :] if opened or not in_file else None
            start += len(line) + 1
        return None
