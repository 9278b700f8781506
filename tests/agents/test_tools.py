"""What a model can find out with its tools, and what it cannot."""

import os
import socket

import pytest
from support.protocols import Says
from support.server import block
from support.tasks import jumar, simple, started, until

WIN = "Move it.\n" + block("QUALITY = 1.0", "QUALITY = 4.0", "train.py")
SPLITS = """
hidden = ["labels.py"]
[sealed]
run = "python train.py"
hidden = ["sealed/"]
"""
FILES = {
    "helper.py": "def helper():\n    return 'NEIGHBOUR'\n",
    "data.csv": "name,age\nAda Lovelace,36\n",
    "labels.py": "HIDDEN_TEXT = 1\n",
    "sealed/more.py": "SEALED_TEXT = 1\n",
    ".env": "TOKEN=CREDENTIAL_TEXT\n",
    "score.py": "print('loss: 1')\n",
}


def looked(root, serve, *calls, flags=(), **options):
    """What the tools answered."""
    server = serve(Says(calls=calls), WIN)
    done = jumar(root, "run", *server.flags, "--trials", 1, "--json", *flags, **options)
    assert done.json["trials"] == 1
    return [m["content"] for m in server.requests[1].body["messages"] if m["role"] == "tool"]


def test_source_is_shown_and_data_only_by_its_shape(root, serve):
    listed, read, found, data, quoted = looked(
        simple(root, {name: FILES[name] for name in ("helper.py", "data.csv")}),
        serve,
        ("list_files", {}),
        ("read_file", {"path": "./helper.py"}),
        ("search", {"text": "neighbour|lovelace"}),
        ("read_file", {"path": "data.csv"}),
        ("run", {"command": "cat data.csv; python -c 'import helper; print(helper.helper())'"}),
    )
    assert "2 lines, 2 columns" in listed and "train.py" in listed
    assert "NEIGHBOUR" in read and "helper.py:2" in found and "NEIGHBOUR" in quoted
    assert "Lovelace" not in listed + found + data + quoted


def test_the_user_may_show_data(root, serve):
    simple(root, {"data.csv": FILES["data.csv"]}, top='show = ["*.csv"]')
    assert "Lovelace" in looked(root, serve, ("read_file", {"path": "data.csv"}))[0]


def test_nothing_hidden_sealed_or_secret_is_in_reach(root, serve):
    public = 'run = "python train.py"\nscore = "python score.py"' + SPLITS.replace(
        'hidden = ["sealed', 'score = "python score.py"\nhidden = ["sealed'
    )
    simple(root, FILES, top='env = ["MY_SETTING"]', public=public)
    (root.parent / "beside.py").write_text("OUTSIDE_TEXT")
    paths = ["labels.py", "sealed/more.py", ".env", "../beside.py", str(root / "labels.py")]
    answers = looked(
        root,
        serve,
        *(("read_file", {"path": path}) for path in paths),
        ("search", {"text": "_text"}),
        ("list_files", {}),
        ("run", {"command": f"env; echo ran; cat {' '.join(paths)} {root}/sealed/more.py"}),
        env=os.environ | {"MY_SETTING": "VARIABLE_TEXT"},
    )
    assert "ran\n" in answers[-1] and "helper.py" in answers[-2]
    assert "_TEXT" not in "".join(answers)
    assert "more.py" not in answers[-2]


def test_a_probe_has_no_network_even_where_trials_have(root, serve):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"import socket; socket.create_connection({listener.getsockname()}); print(6 * 7)"
        probe = ("run", {"command": f'python -c "{reach}"'})
        (answer,) = looked(simple(root, top="network = true"), serve, probe)
    assert "Error" in answer and "42" not in answer.replace(str(reach), "").split()


@pytest.mark.parametrize(("top", "flags"), [("probes = false", []), ("", ["--no-sandbox"])])
def test_probes_can_be_off(root, serve, top, flags):
    probe = ("run", {"command": "echo $((6 * 7))"})
    assert looked(simple(root, top=top), serve, probe, flags=flags) == [
        "No command can be run on this task."
    ]


def test_a_task_that_withholds_its_output_has_no_probes(root, serve):
    public = 'run = "python train.py > $JUMAR_OUT/o; echo >/dev/null"\nscore = "cat $JUMAR_OUT/o"'
    (answer,) = looked(simple(root, public=public), serve, ("run", {"command": "echo"}))
    assert answer == "No command can be run on this task."


def test_a_model_with_no_tools_can_ask_for_files(root, serve):
    server = serve("READ helper.py", WIN)
    simple(root, {"helper.py": FILES["helper.py"]})
    assert jumar(root, "run", *server.flags, "--trials", 1, "--json").json["verdict"] == "improved"
    assert "NEIGHBOUR" in server.requests[1].text


def test_a_step_that_was_cut_short_gets_its_probe_back_unpaid(root, serve):
    chance = ("run", {"command": "python -c 'import os; print(os.urandom(8).hex())'"})
    killed = []
    server = serve(Says(calls=(chance,)), lambda _: until(lambda: killed) and WIN, WIN)
    with started(simple(root), "run", *server.flags, "--trials", 1) as process:
        until(lambda: len(server.requests) == 2)
        process.kill()
        killed.append(process.wait(60))
    assert jumar(root, "resume", "--json").json["verdict"] == "improved"
    assert [len(r.body["messages"]) for r in server.requests] == [2, 4, 4]
    assert server.requests[1].text == server.requests[2].text


def test_a_large_project_is_shown_as_a_map(root, serve):
    body = "".join(f"def function_{n}():\n    return {n}\n\n" for n in range(100))
    simple(root, {f"lib/m{n}.py": body for n in range(120)}, edit="**/*.py")
    server = serve(WIN)
    assert jumar(root, "run", *server.flags, "--trials", 1, "--json").json["verdict"] == "improved"
    text = server.requests[0].text
    assert len(text) < 40_000 and "python train.py" in text and "CPU core" in text
    assert text.index("train.py (1 KB)") < text.index("lib/m0.py (")
