"""Files and output as people really have them, from the edit to `diff` and `apply`."""

import os
import subprocess

import pytest
from support.memory import task
from support.private.kernel import apply_edit, unified_diff
from support.private.project import encode_like, read_text
from support.private.sandbox import OutputLog, Sieve
from support.private.trials import read_outcome
from support.server import block
from support.tasks import jumar as cli
from support.tasks import toml, write

import jumar

FILES = {
    "crlf.txt": b"a\r\n\r\nx = 1\r\nb\r\n",
    "mixed.txt": b"a\r\n\n\r\nx = 1\nb\r\n\n\r\n",
    "bom.txt": b"\xef\xbb\xbfx = 1\r\nb\r\n",
    "tabs.txt": b"all:\n\tx = 1\n\t\tb \t\n",
    "unended.txt": b"a\nx = 1",
    "unended crlf.txt": b"\xef\xbb\xbfx = 1\r\nb",
    "breaks.txt": "a\x0cb\rc\u2028d\x85\nx = 1\n".encode(),
    "данные/模型.txt": "שלום é e\u0301 🙂\nx = 1\n".encode(),
    'my folder/it\'s "new" (1).txt': b"x = 1\n",
    "tab\there.txt": b"x = 1\n",
    "-dash $HOME.txt": b"-- a/x\n++ b/x\nx = 1\n",
}


def git(folder, *arguments, **options):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    alone = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *who, *arguments],
        cwd=folder,
        env=alone,
        capture_output=True,
        check=False,
        **options,
    )
    assert done.returncode == 0, done.stderr


def edited(data):
    return data.replace(b"x = 1", b"x = 2")


@pytest.mark.parametrize("form", ["block", "whole"])
@pytest.mark.parametrize("name", FILES)
def test_an_edit_changes_only_its_own_bytes(root, name, form):
    file = write(root, {name: FILES[name]}) / name
    old = {name: read_text(file, name)}
    text = old[name].replace("x = 1", "x = 2").removesuffix("\n")
    reply = block("x = 1", "x = 2", name) if form == "block" else f"{name}\n```\n{text}\n```"
    new = encode_like(apply_edit(task(original=old), old, reply)[name], FILES[name])
    assert new == edited(FILES[name])
    git(
        root,
        "apply",
        input=unified_diff({name: FILES[name].decode()}, {name: new.decode()}).encode(),
    )
    assert file.read_bytes() == new


def test_a_patch_makes_new_and_empty_files(root):
    old = {"emptied.py": "x\n", "filled.py": ""}
    new = {"emptied.py": "", "filled.py": "x", "a b/__init__.py": "", "a b/c.py": "y\n"}
    git(write(root, old), "apply", input=unified_diff(old, new).encode())
    assert {name: (root / name).read_text() for name in new} == new


RUN = rb"""#!/bin/sh
x=1
printf ' 50%%|#  | loss=9\r\033[2K\033[1;32mloss\033[0m: %s\r\n' $((5 - x))
"""


@pytest.mark.parametrize("kind", ["no repository", "worktree", "subfolder"])
def test_a_run_ends_in_a_patch_and_an_apply_that_agree_byte_for_byte(tmp_path, serve, kind):
    top = tmp_path / 'Zoë\'s "big" 项目 $x'
    root = top / "a task" if kind == "subfolder" else top
    if kind == "worktree":
        git(tmp_path, "init", "main")
        git(tmp_path / "main", "commit", "--allow-empty", "-m", "Begin")
        git(tmp_path / "main", "worktree", "add", "-b", "side", top)
    elif kind == "subfolder":
        git(tmp_path, "init", top)
    files = {f"src/{name}": data for name, data in FILES.items()} | {"src/go.sh": RUN}
    wanted = {name: edited(data).replace(b"x=1", b"x=2") for name, data in files.items()}
    write(root, {**files, "jumar.toml": toml("exact = true", 'run = "src/go.sh"', edit="src")})
    (root / "src/go.sh").chmod(0o755)
    modes = {name: (root / name).stat().st_mode for name in files}
    reply = "".join(block("x = 1", "x = 2", f"src/{name}") for name in FILES)
    server = serve(reply + block("x=1", "x=2", "src/go.sh"))

    def found():
        assert {name: (root / name).stat().st_mode for name in files} == modes
        return {name: (root / name).read_bytes() for name in files}

    result = jumar.run(root, model="scripted", base_url=server.url, trials=1, workers=1, seed=1)
    assert (result.original, result.result) == (4, 3)
    assert found() == files
    patch = (cli(root, "diff").out if kind == "worktree" else jumar.diff(task=root)).encode()
    git(root, "apply", input=patch)
    assert found() == wanted
    git(root, "apply", "--reverse", input=patch)
    assert len(jumar.apply(task=root)) == len(files)
    assert found() == wanted


@pytest.mark.parametrize(
    "output",
    [
        "\x1b[38;2;1;2;3mloss:\x1b(B\x1b[m \x1b[1;36m0.25\x1b[0m\r\n",
        "\x1b[?25l━━━╸ 50% loss=9\r\x1b[2K━━━━━━ 100% loss=0.25\x1b[?25h\n",
        "100%|██| 5/5 [00:01<00:00, 4.9it/s, loss=0.25]\n",
        "1/2 - loss: 9\b\b\b\b\r2/2 - loss: 0.25\b\b\b\b\r",
        "loss: 9\x1b[2K\x1b[1Gloss: 0.25\n",
        "loss: 0.25\x1b[G7 files saved\n",
        "\x1b]0;loss: 9\x07\x1b7loss: 0.25\x1b8\n",
    ],
)
def test_colours_and_progress_bars_hide_no_score(output):
    sieve, log = Sieve(["loss"]), OutputLog()
    for byte in output.encode():
        sieve.add(bytes([byte]))
        log.add(bytes([byte]))
    assert read_outcome(sieve.lines(), "loss").score == 0.25
    assert "\x1b" not in log.text()


def test_a_slower_program_that_prints_a_larger_unit_is_no_gain(root, serve):
    program = "x = 800\nprint(f'loss: {x} ms' if x < 1000 else f'loss: {x / 1000} s')\n"
    write(root, {"train.py": program, "jumar.toml": toml("exact = true")})
    server = serve(block("x = 800", "x = 1500", "train.py"))
    result = jumar.run(root, model="scripted", base_url=server.url, trials=1, workers=1, seed=1)
    assert [candidate.scores[0] for candidate in result.candidates] == [800, 1500]
    assert result.to_dict()["verdict"] != "improved"
