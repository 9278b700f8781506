"""Answer a question from a store of notes: find some that look relevant, and ask the model."""

import re
from collections.abc import Callable

Ask = Callable[[str, int], str]
"""Takes a prompt and a cap on the reply's tokens, and returns the model's reply."""

NOTES_SHOWN = 6
MAX_TOKENS = 300


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))


class Harness:
    def __init__(self, notes: list[str]) -> None:
        self.notes = [(note, words(note)) for note in notes]

    def search(self, query: str) -> list[str]:
        """The notes that share the most letters with the query, in whole words."""
        wanted = words(query)
        ranked = sorted(self.notes, key=lambda entry: -sum(map(len, entry[1] & wanted)))
        return [note for note, _ in ranked[:NOTES_SHOWN]]

    def answer(self, question: str, ask: Ask) -> str:
        notes = "\n".join(self.search(question))
        reply = ask(f"{notes}\n\n{question} Be brief.", MAX_TOKENS)
        return reply.strip().split("\n")[0]
