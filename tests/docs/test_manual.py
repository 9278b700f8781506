"""The manual says what the product does."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import typer.main
from support.private.cli import GROUPS, app
from support.tasks import jumar

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


def test_the_reference_pages_are_those_that_the_code_gives():
    for name, text in runpy.run_path(str(ROOT / "scripts/references.py"))["pages"]().items():
        assert (ROOT / "docs/reference" / name).read_text() == text, "run scripts/references.py"


def test_help_lists_every_command_once_and_cuts_no_description(tmp_path):
    commands = typer.main.get_command(app).commands
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(commands)
    for words in ([], ["bench"], ["proxy"]):
        assert "..." not in jumar(tmp_path, *words, "--help").out.partition("\n")[2]


def test_the_tutorial_ends_with_an_applied_gain(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = "".join(blocks("tutorial.md", "sh"))
    env = {**os.environ, "HOME": str(tmp_path), "PATH": path}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert re.findall(r"Verdict: (\w+)", done.stdout) == ["improved"]
    first, *_, last = map(float, re.findall(r"(?m)^val_loss: (\S+)$", done.stdout))
    assert last < first / 2
    assert (tmp_path / "first-task/report.html").exists()


def test_the_first_example_in_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("improved\n")
