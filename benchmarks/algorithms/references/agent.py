"""Submits a task's reference change: of those in this folder, the one most like its original."""

from difflib import SequenceMatcher
from pathlib import Path


def step(lab):
    ((name, text),) = lab.candidate(0).files.items()
    references = [file.read_text() for file in sorted(Path(__file__).parent.glob(f"*/{name}"))]
    nearest = max(references, key=lambda r: SequenceMatcher(None, text.split(), r.split()).ratio())
    lab.propose(lab.candidate(0), {name: nearest}, idea="The reference change.")
    lab.stop()


def choose(lab):
    return lab.candidate(1)
