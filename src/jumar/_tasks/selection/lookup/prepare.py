"""Invent a world for each split, write it down as notes, and ask about it. Runs once."""

import json
import random
import secrets
from pathlib import Path
from typing import NamedTuple

NAMES_OF_A_KIND = 400
CHAIN_LENGTHS = (1, 2, 3, 1, 2, 4, 1, 2, 3, 4)


class Link(NamedTuple):
    """Each `source` has one `target`. Wordings are split at `|`, and call them {s} and {t}."""

    source: str
    target: str
    asked: str
    true: str
    misleading: str


LINKS = (
    Link(
        "ship",
        "person",
        "the captain of {s}|the skipper of {s}|the person in command of {s}",
        "{t} is the captain of {s}.|Aboard {s}, the whole crew takes its orders from {t}."
        "|Command of {s} passed to {t}, who still holds it.|{s} sails with {t} as skipper."
        "|Once a mere deckhand, {t} now commands {s}.",
        "{t} was the captain of {s} until last spring.|{t} turned down command of {s}."
        "|Aboard {s}, {t} cooks for the skipper.|{t} still dreams of commanding {s}.",
    ),
    Link(
        "ship",
        "firm",
        "the owner of {s}|the firm that owns {s}|the company holding title to {s}",
        "{s} belongs to {t}.|{t} bought {s} and has never sold her."
        "|The register gives {t} as the owner of {s}.|{s} is the pride of the fleet of {t}."
        "|After a long dispute, title to {s} rests with {t}.",
        "{t} has sold {s}.|{t} bid for {s} and lost.|{s} is insured, but not owned, by {t}."
        "|An outdated register gives {t} as the owner of {s}.",
    ),
    Link(
        "ship",
        "town",
        "the home port of {s}|the town that is home to {s}|the home harbour of {s}",
        "{s} has {t} for her home port.|{s} is based at {t}."
        "|Between voyages {s} always comes home to {t}.|{t} is the port of registry of {s}."
        "|No longer a wanderer, {s} has her permanent berth at {t}.",
        "{s} called once at {t} on her way home.|{t} is no longer the home port of {s}."
        "|A plan to base {s} at {t} came to nothing.|{s} ran aground off {t}.",
    ),
    Link(
        "person",
        "firm",
        "the employer of {s}|the firm that employs {s}|the company paying the wages of {s}",
        "{s} works for {t}.|{t} has {s} on its payroll.|{s} joined {t} and never left."
        "|These days {s} draws a salary from {t}.|{t} is the present employer of {s}.",
        "{s} used to work for {t}.|{t} offered {s} a job, in vain.|{s} has resigned from {t}."
        "|{t} denies being the employer of {s}, and rightly.",
    ),
    Link(
        "person",
        "town",
        "the birthplace of {s}|the native town of {s}|the town of birth of {s}",
        "{s} was born in {t}.|{s} is a native of {t}.|{s} came into the world at {t}."
        "|The birth of {s} took place in {t}.|Though long gone from {t}, {s} began life there.",
        "{s} was married in {t}.|{t} is wrongly given as the birthplace of {s}."
        "|A cousin of {s} was born in {t}.|{s} first saw {t} at the age of thirty.",
    ),
    Link(
        "person",
        "person",
        "the teacher of {s}|the mentor of {s}|the person who trained {s}",
        "{s} learnt the trade from {t}.|{t} took {s} on as an apprentice."
        "|{s} was a pupil of {t}.|{t} taught {s} everything.|{s} had no mentor but {t}.",
        "{t} refused to teach {s}.|{s} and {t} shared a desk as pupils."
        "|{s} hoped to train under {t}, but never did.|{t} is a neighbour of {s}.",
    ),
    Link(
        "firm",
        "town",
        "the town with the head office of {s}|the headquarters town of {s}"
        "|the town that is the seat of {s}",
        "{s} has its head office in {t}.|{s} is run from {t}.|{t} is the seat of {s}."
        "|{s} moved its headquarters to {t} for good.|The board of {s} sits in {t}.",
        "{s} moved its headquarters out of {t}.|{s} keeps a small depot in {t}."
        "|{t} failed to lure the head office of {s}.|{s} was once run from {t}.",
    ),
    Link(
        "firm",
        "person",
        "the founder of {s}|the person who started {s}|the person who set up {s}",
        "{t} founded {s}.|{s} was set up by {t}.|{s} is the creation of {t}."
        "|With borrowed money, {t} started {s}.|It was {t} who brought {s} into being.",
        "{t} falsely claims to have founded {s}.|{t} started a lawsuit against {s}."
        "|{s} was audited by {t}.|{t} wrote a book on the founder of {s}.",
    ),
    Link(
        "town",
        "person",
        "the mayor of {s}|the sitting mayor of {s}|the person who governs {s}",
        "{t} is the mayor of {s}.|{s} is governed by {t}.|The mayor's chain of {s} is worn by {t}."
        "|The voters of {s} have just put {t} in charge.|{t} runs the town hall of {s}.",
        "{t} stood for mayor of {s} and lost.|{t} is a former mayor of {s}."
        "|The voters of {s} have just turned {t} out.|{t} painted the town hall of {s}.",
    ),
)
QUESTIONS = ("Name {}.", "Identify {}.", "What is the name of {}?", "Tell me {}.")
ONSETS = ("b", "br", "d", "f", "g", "h", "k", "l", "m", "n", "p", "r", "s", "t", "tr", "v", "z")
ENDINGS = {
    "ship": ("ra", "lia", "ssa"),
    "town": ("wick", "mouth", "by"),
    "firm": ("x", "tex", "lon"),
    "person": ("n", "l", "s"),
}


def invent_names(rng: random.Random) -> dict[str, list[str]]:
    """No word is in two names."""
    used: set[str] = set()

    def word(kind: str) -> str:
        while True:
            stem = "".join(rng.choice(ONSETS) + rng.choice("aeiou") for _ in range(3))
            if stem not in used:
                used.add(stem)
                return stem.capitalize() + rng.choice(ENDINGS[kind])

    def name(kind: str) -> str:
        if kind == "person":
            return f"{word(kind)} {word(kind)}"
        return f"the {word(kind)}" if kind == "ship" else word(kind)

    return {kind: [name(kind) for _ in range(NAMES_OF_A_KIND)] for kind in ENDINGS}


def word_it(rng: random.Random, wordings: str, source: str, target: str = "") -> str:
    return rng.choice(wordings.split("|")).format(s=source, t=target)


def write_split(split: str, rng: random.Random, lengths: tuple[int, ...]) -> None:
    names, notes, facts = invent_names(rng), [], {}
    for link in LINKS:
        for source in names[link.source]:
            target, other = [n for n in rng.sample(names[link.target], 3) if n != source][:2]
            true = word_it(rng, link.true, source, target)
            misleading = word_it(rng, link.misleading, source, other)
            true, misleading = (note[0].upper() + note[1:] for note in (true, misleading))
            facts[link, source] = target, true
            notes += [true, misleading] if rng.random() < 0.5 else [true]
    rng.shuffle(notes)

    keys: list[dict[str, object]] = []
    while len(keys) < len(lengths):
        kind = rng.choice(list(names))
        phrase = rng.choice(names[kind])
        chain, needed = [phrase], []
        for _ in range(lengths[len(keys)]):
            link = rng.choice([link for link in LINKS if link.source == kind])
            target, note = facts[link, chain[-1]]
            kind, phrase = link.target, word_it(rng, link.asked, phrase)
            chain.append(target)
            needed.append(note)
        if len(set(chain)) == len(chain):
            question = rng.choice(QUESTIONS).format(phrase)
            keys.append({"question": question, "answer": chain[-1], "notes": needed})

    save(f"data/{split}.json", {"notes": notes, "questions": [key["question"] for key in keys]})
    save(f"answers/{split}.json", keys)


def save(name: str, content: object) -> None:
    path, draft = Path(name), Path(f"{name}.part")
    path.parent.mkdir(exist_ok=True)
    draft.write_text(json.dumps(content, indent=1))
    draft.replace(path)


if __name__ == "__main__" and not Path("answers/sealed.json").exists():  # the last one written
    write_split("public", random.Random(0), CHAIN_LENGTHS)
    # This file can be read wherever Jumar is installed, so no seed in it may give the sealed split.
    write_split("sealed", random.Random(secrets.randbits(128)), CHAIN_LENGTHS * 2)
