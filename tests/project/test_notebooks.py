"""A notebook as an editable file, and as a command."""

import json
import subprocess

import pytest
from support.private.kernel import InputError
from support.private.project import as_notebook, as_script, with_notebook_runner
from support.tasks import notebook, write

import jumar

PICTURE = "iVBOR" * 300_000
CELLS = (
    f"md:# Title\n\n![plot](data:image/png;base64,{PICTURE})",
    "%matplotlib inline\n!ls\n# !rm data\nimport math",
    "RATE = 0.9\nrest = (7\n% 4)",
    "%%time\nloss = (RATE - 0.3) ** 2 + 1\nprint('val_loss:', loss)",
)


def test_an_edit_changes_only_its_cell_and_the_outputs_below():
    original = notebook(*CELLS).encode()
    script = as_script(original)
    compile(script, "script", "exec")
    assert len(script) < 500 and "0.001" not in script
    assert as_notebook(script, original) == original

    edited = script.replace("0.9", "0.3").replace("Title", "Name") + "\n# %% [code]\nx = 1\n"
    old, new = json.loads(original), json.loads(written := as_notebook(edited, original))
    assert as_script(written) == edited and new["metadata"] == old["metadata"]
    assert PICTURE in "".join(new["cells"][0]["source"]) and new["cells"][1] == old["cells"][1]
    assert [cell["outputs"] for cell in new["cells"][2:]] == [[], [], []]
    ids = [cell["id"] for cell in new["cells"]]
    assert ids[:4] == [cell["id"] for cell in old["cells"]] and len(set(ids)) == 5


def test_magics_come_back_in_a_cell_that_changed():
    original = notebook(*CELLS).encode()
    new = json.loads(as_notebook(as_script(original).replace("math", "os"), original))
    assert "".join(new["cells"][1]["source"]) == CELLS[1].replace("math", "os")


def test_magics_run_without_jupyter(root):
    cells = (
        "%load_ext autoreload\n%pip install nothing\n!pip install -q nothing\nlen?\nname = 'a'",
        "%%writefile helper.py\n# kept\nX = 2",
        "%%bash\necho from bash",
        "if name:\n    !echo {name} \\\n      $name\nfound = !ls *.py\n%env K=v\n%time import helper",
        "%%capture\nprint('hidden')",
        "import os\ndisplay(found)\nos.environ['K']",
        "acc = helper.X / 4\nacc",
        "1 / 0",
    )
    write(root, {"in here/my book.ipynb": notebook(*cells)})
    line = with_notebook_runner("PYTHONUNBUFFERED=1 'in here/my book.ipynb'", root)
    done = subprocess.run(line, shell=True, cwd=root, capture_output=True, text=True, check=False)
    assert done.stdout == "from bash\na a\n['helper.py']\n'v'\nacc: 0.5\n"
    script = as_script(notebook(*cells).encode()).split("\n")
    assert done.returncode == 1 and f"line {script.index('1 / 0') + 1}," in done.stderr
    assert with_notebook_runner("papermill a.ipynb b.ipynb", root) == "papermill a.ipynb b.ipynb"


def test_a_notebook_is_improved_and_applied(root):
    write(root, {"train.ipynb": notebook(*CELLS)})
    task = {"edit": ["train.ipynb"], "eval": "train.ipynb", "metric": "val_loss"}
    result = jumar.run(root, **task, direction="min", trials=6, pairs=6, seed=0, workers=1)
    assert result.original == pytest.approx(1.36)
    jumar.apply(root, force=True)
    cells = json.loads((root / "train.ipynb").read_text())["cells"]
    assert float(cells[2]["source"][0].removeprefix("RATE = ")) < 0.9


def test_a_broken_notebook_is_named(root):
    write(root, {"a.ipynb": notebook("x = 1")[:-20]})
    with pytest.raises(InputError, match=r"a\.ipynb cannot be read as a notebook"):
        jumar.check(root, edit=["a.ipynb"], eval="a.ipynb", metric="x", direction="min")
