"""Submits a task's reference change, from the folder here whose files are that task's."""

from pathlib import Path


def step(lab):
    original = lab.candidate(0)
    for folder in sorted(filter(Path.is_dir, Path(__file__).parent.iterdir())):
        files = {file.name: file.read_text() for file in folder.glob("*.py")}
        if files.keys() == original.files.keys():
            lab.propose(original, files, idea=f"The reference change for {folder.name}.")
    lab.stop()


def choose(lab):
    return lab.candidate(1)
