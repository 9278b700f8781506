import os
import shutil

import pytest
from support.private.kernel import TrialRequest
from support.tasks import rig, toml, write

MAKEFILE = "out: a.o b.o\n\tcat a.o b.o > out\n%.o: %.txt\n\tgrep -q loss $<\n\tcp $< $@\n\techo $@ >> built\n"


def made(root, build="make", files=None, run="cat built out", **parts):
    config = toml(edit="a.txt", top=f'build = "{build}"', public=f'run = "{run}"', **parts)
    return write(
        root,
        {
            "Makefile": MAKEFILE.encode(),
            "a.txt": "loss: 1\n",
            "b.txt": "no loss\n",
            "jumar.toml": config,
            **(files or {}),
        },
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_a_build_is_incremental_and_done_once(root, workers):
    with rig(made(root, "make && date +%N > id", run="cat id built out"), workers=workers) as task:
        first, again = task.trial("loss: 2\n"), task.trial("loss: 2\n", seed=2)
        assert (first.score, first.log.split()[1:4]) == (2, ["a.o", "b.o", "a.o"])
        assert again.log == first.log
        assert task.trial().score == 1


def test_the_users_own_old_binary_is_not_what_runs(root):
    made(root, files={"b.o": "", "a.o": "loss: 99\n", "out": "loss: 99\n", "built": ""})
    os.utime(root / "a.txt", (0, 0))
    with rig(root) as task:
        assert (task.trial().score, task.trial("loss: 2\n").score) == (1, 2)


def test_a_build_is_untimed_and_gets_no_seed_or_sealed_file(root):
    build = "sleep 2 && test -z $JUMAR_SEED && test ! -e data/test && make"
    made(
        root,
        build,
        {"data/test": "inputs"},
        "cat data/test built out",
        rest='timeout = "1.5s"\n[sealed]\nfiles = ["data/test"]',
    )
    with rig(root) as task:
        assert task.trial(split="sealed").log.startswith("inputs")


def test_a_build_cannot_lead_jumar_to_write_through_a_link(root, tmp_path):
    (tmp_path / "mine").mkdir()
    made(
        root,
        f"make && rmdir data && ln -s {tmp_path}/mine data",
        {"data/test": "inputs"},
        rest='[sealed]\nfiles = ["data/test"]',
    )
    with rig(root) as task:
        assert task.trial(split="sealed").status == "bad_output"
    assert not os.listdir(tmp_path / "mine")


def test_a_missing_file_is_missing_from_the_build(root):
    with rig(made(root, "cat a.txt && make")) as task:
        order = TrialRequest(files={}, split="public", seed=1)
        assert task.parts.measure.measure(order, task.meter).status == "build_failed"


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_rust(root):
    main = 'fn main() { println!("loss: {}", 1); }\n'
    config = toml(
        edit="src/main.rs",
        top='build = "cargo build --release"',
        public='run = "target/release/hot"',
    )
    write(
        root,
        {
            "src/main.rs": main,
            "Cargo.toml": '[package]\nname = "hot"\nedition = "2021"\n',
            "jumar.toml": config,
        },
    )
    with rig(root) as task:
        assert task.trial(main.replace("1", "2")).score == 2
        broken = task.trial(main.replace("1", "oops"))
    assert broken.status == "build_failed"
    assert "cannot find value `oops`" in broken.reason


def test_a_toolchains_credentials_cannot_be_read(root, tmp_path, monkeypatch):
    home = write(
        tmp_path / "cargo",
        {
            "bin/tool": "",
            "registry/crate": "crate",
            "credentials.toml": "dummy",
            "config.toml": "token = 'dummy'",
        },
    )
    monkeypatch.setenv("CARGO_HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    with rig(made(root, run=f"cat ~/.cargo/registry/crate {home}/*.toml ~/.cargo/*.toml")) as task:
        log = task.trial().log
    assert log.startswith("crate")
    assert "dummy" not in log


def test_an_edit_in_the_same_second_does_not_run_the_originals_bytecode(root):
    config = toml(
        edit="m.py",
        top='build = "python -m compileall m.py"',
        public="run = \"python -c 'import m'\"",
    )
    with rig(write(root, {"m.py": "print('loss: 1')", "jumar.toml": config})) as task:
        assert task.trial("print('loss: 7')").score == 7
