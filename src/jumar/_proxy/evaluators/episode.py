"""One model's conversation about one question, with its working folder."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from jumar._kernel.errors import LabError
from jumar._kernel.lab.lab import Lab
from jumar._kernel.protocols import Meter
from jumar._proxy.evaluators.answers import final
from jumar._proxy.evaluators.asking import Reply
from jumar._proxy.evaluators.code_runner import CodeRunner
from jumar._proxy.evaluators.questions import Question

Respond = Callable[[Sequence[str]], Reply]
"""A model's next reply, given what each side has said so far."""

_COMMAND = re.compile(r"(?ms)^```(?:bash|sh|shell)[ \t]*\n(.*?)^```")
_TOOLS = """

You have a shell, in a folder with {files}. To run a command, reply with one fenced block of \
`bash` and no answer, and you will get its output. You may do so {times} times at most."""
_LAST = "\n\nThat was your last command. Give your answer now."


class Episode(ExitStack):
    def __init__(
        self, question: Question, respond: Respond, code: CodeRunner, meter: Meter
    ) -> None:
        super().__init__()
        self.question, self.meter = question, meter
        self.replies: list[Reply] = []
        self._respond, self._code, self._said = respond, code, list[str]()
        self._home: str | None = None

    def say(self, text: str) -> str:
        if len(self.replies) >= self.question.turns:
            raise LabError(f"The question has no more than {self.question.turns} `turns`.")
        self.replies.append(reply := self._respond([*self._said, text]))
        self._said += [text, final(reply.text)]
        return self._said[-1]

    def shell(self, command: str) -> str:
        self._home = self._home or self.enter_context(self._code.folder(self.question.files))
        return self._code.shell(command, self._home, self.meter.check)

    def answer(self, request: str) -> str:
        """The model's last reply, after any commands that it has asked for."""
        question, left = self.question, self.question.turns - 1
        tools = _TOOLS.format(files=", ".join(question.files) or "no files", times=left)
        reply = self.say(question.prompt + tools * bool(left) + request)
        while left and (command := _COMMAND.search(reply)):
            left -= 1
            reply = self.say(
                f"Its output:\n{Lab.quote(self.shell(command[1]))}{_LAST * (not left)}"
            )
        return reply
