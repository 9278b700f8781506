"""No secret reaches a trial that is not to have it, or the model, `.jumar` or a report."""

import json
import os
import sqlite3
import zlib
from contextlib import closing

import pytest
from support.private.kernel import InputError
from support.private.project import file_roles
from support.server import block
from support.tasks import TRAIN, git, jumar, rig, simple, write

TAIL = "a1B2c3D4e5F6" * 3
HUB_KEY = "hf" + "_" + TAIL
PASSWORD = "plum-" + "47-kettle"
PRIVATE_KEY = "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\n".format("PRIVATE" + " KEY", TAIL)
READ_ALL = """
import os
for top, _, names in os.walk(".", followlinks=True):
    for name in names:
        if not name.endswith((".bin", ".py")):
            try:
                print(os.path.join(top, name), open(os.path.join(top, name)).read()[::-1])
            except OSError:
                pass
print("loss: 1")
"""
EDIT = block("QUALITY = 1.0", "QUALITY = 4.0")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def kept(root):
    """All that is stored under `.jumar`, with the ledgers' texts unpacked."""
    files = [file for file in (root / ".jumar").rglob("*") if file.is_file()]
    parts = [file.read_bytes() for file in files]
    for file in (file for file in files if file.suffix == ".sqlite"):
        with closing(sqlite3.connect(file)) as db:
            parts += [zlib.decompress(row[0]) for row in db.execute("SELECT zlib FROM texts")]
    return b"".join(parts).decode(errors="replace")


def told(root, server, *done):
    """All that the model, the terminal, the reports and `.jumar` have."""
    assert jumar(root, "report", "-o", root.parent / "r.html").status == 0
    said = [json.dumps(request.body) for request in server.requests + server.label_requests]
    page = (root.parent / "r.html").read_text()
    return "".join([kept(root), page, *said, *(one.out + one.err for one in done)])


def notes(task):
    task.parts.measure.verify(task.meter)
    return "\n".join(task.state.warnings)


def test_credential_files_are_left_out_and_listed(root):
    credentials = {
        "secrets.json": json.dumps({"a": PASSWORD}),
        ".streamlit/secrets.toml": f'a = "{PASSWORD}"',
        ".aws": None,
        ".npmrc": f"_authToken={PASSWORD}",
        "kaggle.json": json.dumps({"key": PASSWORD}),
        "deploy.pem": PASSWORD,
        "conf/robot.json": json.dumps({"type": "robot", "private_key": PRIVATE_KEY}),
        "conf/hub.txt": HUB_KEY,
        "conf/deploy": PRIVATE_KEY,
    }
    ordinary = {
        "data/ignored.csv": "id,sha\n" + "".join(f"{n},{TAIL}\n" for n in range(5)),
        "hashes.json": json.dumps([{"key": TAIL + str(n), "sha256": TAIL} for n in range(5)]),
        "tokenizer.json": json.dumps({"pad_token": "<pad>", "unk_token": "unknown_1"}),
        "cacert.pem": f"-----BEGIN CERTIFICATE-----\n{TAIL}\n-----END CERTIFICATE-----\n",
    }
    files = {name: text for name, text in credentials.items() if text} | ordinary
    simple(root, {**files, ".aws/config": PASSWORD, ".gitignore": "data\n", "secrets.py": "N = 3"})
    (root / "alias.cfg").symlink_to("secrets.json")
    with rig(root) as task:
        log, warning = task.trial(READ_ALL).log, notes(task)
        assert task.trial("import secrets\nprint('loss:', secrets.N)").score == 3
    assert all(name in warning and f"./{name}" not in log for name in [*credentials, "alias.cfg"])
    assert all(name not in warning and text[::-1] in log for name, text in ordinary.items())
    assert PASSWORD not in kept(root) and HUB_KEY not in kept(root)


def test_settings_with_a_key_are_given_without_it(root):
    settings = f"rate: 3\nlayers: [64, 64, 64]\noptimiser: adam\nwandb_api_key: {PASSWORD}\n"
    with rig(simple(root, {"config.yaml": settings})) as task:
        outcome = task.trial("t = open('config.yaml').read()\nprint(t[::-1], '\\nloss:', t[6])")
        assert outcome.score == 3 and PASSWORD[::-1] not in outcome.log
        assert "blanked: config.yaml" in notes(task)
    assert PASSWORD not in kept(root)


def test_credentials_in_large_and_shared_folders_and_behind_links(root, tmp_path, monkeypatch):
    monkeypatch.setattr(file_roles, "MOST_FILES_COPIED", 5)
    inside = {"deep/er/kaggle.json": PASSWORD, "deep/hub.txt": HUB_KEY, "rows/a.txt": "plain"}
    inside |= {f"rows/{n}.bin": "x" for n in range(3)} | {f"{n}.bin": "x" for n in range(3)}
    outer, linked = write(tmp_path / "outer", inside), write(tmp_path / "linked", inside)
    for folder in ("large", "shared"):
        write(root / folder, inside)
    (root / "shared/more").symlink_to(linked)
    (root / "shared/plain.dat").symlink_to(write(tmp_path, {".netrc": PASSWORD}) / ".netrc")
    with rig(simple(root, top=f'share = ["shared", "{outer}"]')) as task:

        def opens(path):
            return task.trial(f"open('{path}')\nprint('loss: 1')").status == "ok"

        for folder in ("large", "shared", root / "shared", outer, "shared/more"):
            assert opens(f"{folder}/rows/a.txt"), folder
            assert not opens(f"{folder}/deep/er/kaggle.json") and not opens(
                f"{folder}/deep/hub.txt"
            )
        assert not opens("shared/plain.dat")
        assert f"{outer}/deep/hub.txt" in notes(task)


def test_a_credential_that_is_shared_by_name_is_read_and_blanked(root, tmp_path):
    write(tmp_path / "home", {".aws/credentials": f"[default]\nanything = {PASSWORD}-far\n"})
    files = {"secrets.json": json.dumps({"anything": PASSWORD}), ".env": "ROUNDS=7\nA=pear-19-tea"}
    code = """
    import os
    for path in ("secrets.json", ".env", os.path.expanduser("~/.aws/credentials")):
        print(open(path).read())
    print("loss: 7")
    """
    with rig(simple(root, files, top='share = ["secrets.json", ".env", "~/.aws"]')) as task:
        outcome = task.trial(code)
        assert (outcome.score, outcome.log.count("[key]")) == (7, 3), outcome.log
        assert "kettle" not in outcome.log and "credentials" not in notes(task)
    assert PASSWORD not in kept(root)


@pytest.mark.parametrize("line", [f"login('{HUB_KEY}')", f'DB_PASSWORD = "{PASSWORD}"'])
def test_an_editable_file_with_a_key_is_refused_by_line(root, line):
    done = jumar(simple(root, {"train.py": f"import os\n\n{line}\n"}), "run", "--trials", 1)
    assert done.status == 2 and "train.py, line 3" in done.err
    assert not any(key in done.err + kept(root) for key in (HUB_KEY, PASSWORD))


def test_a_judged_change_that_adds_a_key_is_refused(root):
    git(simple(root), "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "First")
    done = jumar(write(root, {"train.py": f"KEY = '{HUB_KEY}'\n{TRAIN}"}), "judge", "HEAD")
    assert done.status == 2 and "train.py, line 1" in done.err and HUB_KEY not in kept(root)


def test_frozen_source_keeps_its_key_and_nothing_else_has_it(root, serve):
    train = f"import db\nprint(db.PASSWORD)\nassert len(db.PASSWORD) == {len(PASSWORD)}\n{TRAIN}"
    simple(
        root, {"train.py": train, "db.py": f"PASSWORD = '{PASSWORD}'\n"}, top='context = "db.py"'
    )
    done = jumar(root, "run", *(server := serve(EDIT)).flags, "--trials", 1)
    assert done.status == 0, done.err
    assert "PASSWORD = " in server.requests[0].text and PASSWORD not in told(root, server, done)


def test_a_run_stops_if_source_with_a_key_changes(root):
    with rig(simple(root, {"db.py": f"KEY = '{HUB_KEY}'\n"})) as task:
        write(root, {"db.py": f"KEY = '{HUB_KEY}'\nMORE = 1\n"})
        with pytest.raises(InputError, match=r"db\.py has changed"):
            task.trial()


def test_a_coding_agent_gets_no_key_but_its_own(root):
    simple(root, {"db.py": f"KEY = '{HUB_KEY}'\n", "kaggle.json": HUB_KEY})
    agent = (
        f"MY_TOKEN={PASSWORD} sh -c 'echo $MY_TOKEN; cat db.py kaggle.json | grep -q {TAIL[:6]} || "
        f"test ${{#MY_TOKEN}} != {len(PASSWORD)} || sed -i s/1.0/4.0/ train.py'"
    )
    done = jumar(root, "run", "--agent-command", agent, "--trials", 1, "--json")
    assert done.json["verdict"] == "improved" and PASSWORD not in kept(root)


def test_passed_values_are_blanked_and_settings_are_not(root, monkeypatch):
    passed = {
        "DATABASE_URL": f"postgres://app:{PASSWORD}@db/main",
        "DB_PASS": "4711",
        "ODD": "horse battery staple",
        "EPOCHS": "10",
        "DEVICE": "cuda",
        "RATE": "0.00012345",
        "SORT_KEY": "loss",
    }
    for name, value in passed.items():
        monkeypatch.setenv(name, value)
    code = f"""
    import json, os
    said = " ".join(os.environ[name] for name in {list(passed)})
    said += " " + os.environ["DATABASE_URL"].split(":")[2].split("@")[0]
    print(said, 0.4711)
    print(json.dumps({{"loss": 4711, "feedback": said, "items": {{said: 1, said + "!": 2}}}}))
    """
    with rig(simple(root, top=f"env = {list(passed)}")) as task:
        outcome = task.trial(code)
        crashed = task.trial("import os\nraise SystemExit(os.environ['ODD'])")
    assert (outcome.score, len(outcome.items)) == (4711, 2)
    assert outcome.feedback == "[key] [key] [$ODD] 10 cuda 0.00012345 loss [key]"
    assert outcome.log.startswith(f"{outcome.feedback} 0.4711")
    assert not any(word in f"{outcome}{crashed}" for word in ("kettle", "horse"))


@pytest.mark.parametrize("in_file", [False, True])
def test_a_secret_in_a_command_works_and_is_not_stored(root, serve, in_file):
    line = f"HF_TOKEN={PASSWORD} python train.py --url 'db://me:fig{TAIL}@host/x'"
    check = f"assert [len(w) for w in words] == [{len(PASSWORD)}, {len(TAIL) + 18}]"
    train = (
        f"import os, sys\nprint(words := [os.environ['HF_TOKEN'], sys.argv[2]])\n{check}\n{TRAIN}"
    )
    goal = f'goal = "Be quick. The token is {PASSWORD}."'
    simple(
        root, {"train.py": train}, **{"public": f'run = "{line}"', "top": goal} if in_file else {}
    )
    server = serve(EDIT, block("QUALITY = 4.0", "QUALITY = 5.0"))
    done = jumar(root, "run", *server.flags, "--trials", 1, *["--eval", line] * (not in_file))
    assert done.status == 0, done.err
    variables = {}
    if not in_file:
        for name, value in (("HF_TOKEN", PASSWORD), ("JUMAR_SECRET_PASSWORD", f"fig{TAIL}")):
            refused = jumar(root, "resume", "--trials", 9, env=os.environ | variables)
            assert refused.status == 2 and f"export {name}=" in refused.err
            variables[name] = value
    again = jumar(root, "resume", "--trials", 9, env=os.environ | variables)
    assert again.status == 0 and len(server.requests) > 1, again.err
    everything = told(root, server, done, again)
    assert PASSWORD not in everything and TAIL not in everything


def test_one_commands_secret_is_not_given_to_another(root):
    commands = f'run = "python train.py"\nscore = "TOKEN={PASSWORD} python score.py"'
    score = "import os\nprint('loss:', len(os.environ['TOKEN']))"
    with rig(simple(root, {"score.py": score}, public=commands)) as task:
        outcome = task.trial(
            "import os\nprint((str(os.environ) + open('jumar.toml').read())[::-1])"
        )
    assert outcome.score == len(PASSWORD) and PASSWORD[::-1] not in outcome.log


@pytest.mark.parametrize(
    "top",
    [f'prepare = "fetch --token {PASSWORD}', f'models = [{{base_url = "//a://b:{PASSWORD}@c"}}]'],
)
def test_an_error_in_the_tasks_file_quotes_no_secret(root, top):
    done = jumar(simple(root, top=top), "check")
    assert done.status == 2 and PASSWORD not in done.err


def test_a_hint_is_stored_without_a_secret(root, monkeypatch):
    monkeypatch.setenv("DB_PASS", "plum-tree-79")
    agent = write(root.parent / "agent", {"agent.py": "def step(lab):\n    lab.stop()"})
    simple(root, top='env = ["DB_PASS"]')
    assert jumar(root, "run", "--agent", agent, "--hint", "Log in: plum-tree-79").status == 0
    (hint,) = root.glob(".jumar/runs/*/hints/*")
    assert hint.read_text().startswith("Log in: ") and "plum" not in hint.read_text()
