"""With no `edit`, `judge` works out from the change what is judged, and what it is judged by."""

import pytest
from support.private.judge import sides_of
from support.private.project import Revision, load
from support.private.runs import RunFolder, take_snapshot
from support.tasks import git, jumar, write

import jumar as api

FILES = {
    "lib.py": "SIZE = 5\n",
    "bench.py": "import lib\nprint('loss:', lib.SIZE)\n",
    "run.py": "import time, lib\nprint('loss:', time.perf_counter())\n",
    "train.py": "import time, lib\nloss.backward()\nprint('loss:', time.time())\n",
    "evaluate.py": "import lib\nprint('loss:', lib.SIZE)\n",
    "speed.py": "print('loss:', 1)\n",
    "cli.py": "import lib\n",
    "go.sh": "python bench.py\n",
    "benchmarks/test_speed.py": "import lib\n",
    "benchmarks/big.json": "{}\n",
    "tests/test_lib.py": "import lib\n",
    "configs/eval.yaml": "size: 1\n",
    "val.txt": "1\n",
    "README.md": "Old.\n",
}


def repository(root, files=FILES):
    write(root, files)
    git(root, "init", "-qb", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Base")
    return root


def sides(root, command):
    flags = {"public.run": command, "metric": "loss", "direction": "min"}
    tree = take_snapshot(RunFolder.create(root), load(root / "jumar.toml", flags, needs_edit=False))
    return sides_of(tree, Revision.named(root, "HEAD"), None, ())


@pytest.mark.parametrize(
    ("command", "edit", "from_base", "carried"),
    [
        ("python bench.py", "lib.py", "bench.py tests/test_lib.py", ""),
        ("python -m bench", "lib.py", "bench.py", ""),
        ("sh go.sh", "lib.py", "bench.py", ""),
        ("python run.py", "lib.py", "run.py", ""),
        ("python train.py configs/eval.yaml", "configs/eval.yaml lib.py train.py", "", "val.txt"),
        ("python train.py && python evaluate.py", "train.py", "evaluate.py", ""),
        ("python speed.py", "speed.py", "", ""),
        ("pytest", "lib.py", "benchmarks/big.json benchmarks/test_speed.py tests/test_lib.py", ""),
        ("hyperfine 'python cli.py val.txt'", "cli.py lib.py", "val.txt", ""),
    ],
)
def test_benchmarks_come_from_the_base_and_data_is_never_editable(
    root, command, edit, from_base, carried
):
    wanted = [edit.split(), from_base.split(), carried.split()]
    write(repository(root), {path: FILES[path] + "#\n" for paths in wanted for path in paths})
    found = sides(root, command)
    assert [found.base.config.edit, found.from_base, found.carried] == wanted
    assert {*found.change.files} == {*edit.split(), *carried.split()}
    assert all((found.base.folder / p).read_text() == FILES[p] for p in from_base.split())


def test_new_and_deleted_files_are_judged_and_a_first_benchmark_serves_both_sides(root):
    repository(root, {"old.py": "", "tests/test_old.py": ""})
    (root / "old.py").unlink()
    new = {"tests/test_new.py": "", "tests/test_time.py": "def test_it(benchmark): ..."}
    found = sides(write(root, {"new.py": "", "logo.png": b"\xff", **new}), "pytest")
    assert (found.base.config.edit, [*found.change.files]) == (["new.py", "old.py"], ["new.py"])
    assert (found.from_tree, found.left_out) == (["tests/test_time.py"], ["logo.png"])
    assert not (found.base.folder / "tests/test_new.py").exists()


def test_a_branch_is_judged_from_where_it_began_with_no_task_file(root):
    bench = '. ./lib.sh\necho "loss: $(( SIZE + JUMAR_SEED % 1000 ))"\n'
    repository(root, {"bench.sh": bench, "lib.sh": "SIZE=5\n"})
    git(root, "switch", "-qc", "smaller")
    write(root, {"lib.sh": "SIZE=4\n", "bench.sh": bench.replace("SIZE +", "SIZE - 99 +")})
    git(root, "commit", "-qam", "Change")
    flags = "--eval", "sh bench.sh", "--metric", "loss", "--minimize", "--pairs", "6", "--json"
    result = jumar(root, "judge", *flags).json
    assert (result["verdict"], result["gain"]) == ("improved", 1)
    assert "where this branch began" in str(result["caveats"])


def test_a_change_to_documents_alone_has_no_gain_to_judge(root, judge):
    write(repository(root), {"README.md": "New."})
    with pytest.raises(api.InputError, match=r"only documents: README\.md"):
        judge(eval="python bench.py", metric="loss", direction="min")


@pytest.mark.parametrize(
    ("check", "verdict", "left_out"),
    [
        ("lib.SIZE > 3", "worse", False),
        ("lib.SIZE > 0", "better_here", False),
        ("lib.NEW", "better_here", True),
    ],
)
def test_a_test_that_the_change_adds_is_run_if_the_base_passes_it(
    tmp_path, check, verdict, left_out
):
    root = repository(
        tmp_path, {name: FILES[name] for name in ("lib.py", "bench.py", "tests/test_lib.py")}
    )
    write(
        root,
        {"lib.py": "SIZE = 2\nNEW = 1\n", "tests/test_new.py": f"import lib\nassert {check}\n"},
    )
    test = 'for file in tests/*.py; do PYTHONPATH=. python "$file" || exit 1; done'
    result = api.judge(task=root, eval="python bench.py", metric="loss", direction="min", test=test)
    assert result.verdict == verdict
    assert any("were not run: tests/test_new.py" in caveat for caveat in result.caveats) == left_out
