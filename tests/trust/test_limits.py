"""Past any limit on size: a clear refusal, or one failed candidate."""

import gzip
import json
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from support.memory import Bench, MemoryModel, task
from support.private.hosts import sandboxed
from support.private.kernel import (
    Budget,
    LedgerMeter,
    Limits,
    Prompt,
    apply,
    lab_server,
    loop,
    parse,
)
from support.private.models import address
from support.private.models import server as gateway
from support.private.project import config, file_roles
from support.private.runs import Settings, create, make_model
from support.private.sandbox import capture, spawner
from support.private.secrets import Secrets
from support.private.trials import MAX_FEEDBACK, blanked, failures, read
from support.server import Raw, block, chat, whole
from support.tasks import rig, simple

import jumar


@pytest.mark.parametrize(
    ("files", "top", "message"),
    [
        ({"train.py": 1_000_001}, "", "train.py has 1,000,001 bytes.*1,000,000"),
        ({"a.md": 1_000_001}, 'context = "*.md"', "a.md has 1,000,001 bytes"),
        ({f"{n}.md": 700_000 for n in "abc"}, 'context = "*.md"', "limit is 2,000,000"),
        ({"jumar.toml": config.MAX_CONFIG_BYTES + 1}, "", "jumar.toml has 1,000,001 bytes"),
    ],
)
def test_files_that_are_too_large_are_refused(root, files, top, message):
    simple(root, {name: b"#" * size for name, size in files.items()}, top=top)
    with pytest.raises(jumar.InputError, match=message):
        jumar.check(root)


def test_too_many_files_are_refused(root, monkeypatch):
    simple(root, {f"{n}.py": "" for n in range(file_roles.MAX_EDITABLE_FILES)}, edit="*.py")
    with pytest.raises(jumar.InputError, match=r"matches 3,?001 files.*1 to 3,?000"):
        jumar.check(root)
    monkeypatch.setattr(file_roles, "MAX_ENTRIES", 100)
    with pytest.raises(jumar.InputError, match="entries, and the limit is 100"):
        jumar.check(root, edit="train.py")


def test_an_agent_that_is_too_large_is_refused(root, tmp_path, monkeypatch):
    monkeypatch.setattr(create, "MAX_AGENT_BYTES", 10)
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/agent.py").write_text("def step(lab):\n    lab.stop()\n")
    with pytest.raises(jumar.InputError, match=r"agent's folder.*is over"):
        jumar.run(simple(root), agent=tmp_path / "agent")


OVERSIZED = {
    "reply": (lambda: "x" * (apply.MAX_EDIT_BYTES + 1), "limit is 4,000,000"),
    "file": (lambda: whole("é" * 500_001, "x"), "limit of 1,000,000 bytes"),
    "blocks": (lambda: block("", "1") * (parse.MAX_BLOCKS + 1), "too many blocks"),
    "fences": (lambda: whole("1") * (parse.MAX_BLOCKS + 1), "too many blocks"),
    "files": (lambda: {f"{n}.py": "" for n in range(apply.MAX_FILES)}, "4,001 files"),
    "name": (lambda: whole("1", "n" * 300 + ".py"), "too long"),
    "path": (lambda: {"d/" * 3000 + "n.py": ""}, "too long"),
    "rule": (lambda: "~" * 500_000 + " " * 500_000 + "`", "no SEARCH/REPLACE block"),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_an_oversized_edit_fails_one_candidate(kind):
    edit, reason = OVERSIZED[kind]

    def step(lab):
        lab.propose(lab.best, {"x": "1"} if lab.step else edit())

    result = Bench.of(step, on=task(edit=("**/*.py",)), trials=1).run()
    assert [c.status for c in result.candidates] == ["ok", "unusable", "ok"]
    assert reason in result.candidates[1].reason


@pytest.mark.parametrize(
    ("excess", "message"),
    [
        (lambda lab: lab.note("k", "x" * lab_server.MAX_NOTE_BYTES), "at most 100,000 bytes"),
        (lambda lab: [lab.ask("?") for _ in range(101)], "100 calls in a row"),
    ],
)
def test_an_agent_that_passes_a_limit_is_told_which(excess, message):
    with pytest.raises(jumar.JumarError, match=message):
        Bench.of(excess, model=MemoryModel(lambda prompt: "no")).run()


@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
@pytest.mark.parametrize(
    ("model", "form"),
    [
        *(("scripted", form) for form in ("plain", "packed", "error")),
        ("openai:gpt-6.2-sol", "plain"),
        ("anthropic:claude-sonnet-5-5", "plain"),
        ("google:gemini-3.8-flash", "plain"),
    ],
)
def test_a_huge_response_fails_one_call_and_is_not_asked_for_again(serve, monkeypatch, model, form):
    monkeypatch.setattr("jumar._models.connection.MAX_RESPONSE_BYTES", 1 << 20)
    body = json.dumps(chat("x" * (2 << 20)).body).encode()
    huge = {
        "plain": Raw(200, body),
        "packed": Raw(200, gzip.compress(body), {"Content-Encoding": "gzip"}),
        "error": Raw(500, body),
    }
    server = serve(huge[form], "Hi")
    url, provider = server.url, model.partition(":")[0]
    if known := address._PROVIDERS.get(provider):
        url, local = None, replace(known, url=server.host)
        monkeypatch.setitem(address._PROVIDERS, provider, local)
        monkeypatch.setenv(known.keys[0], "dummy-key")
    client = make_model(Settings(model=model, base_url=url, price=(1, 1)))
    state, prompt = Bench.of(None).state, Prompt(system="", user="Hello")
    meter = LedgerMeter(state, Budget(Limits()))
    with pytest.raises(jumar.LabError, match="response passed the limit of 1 MB"):
        client.ask(prompt, meter)
    assert state.cost == state.calls[0].held
    assert client.ask(prompt, meter) == "Hi"


@pytest.fixture
def low_limits(monkeypatch):
    """The spawner is a process of its own, so they are lowered in the command that starts it."""
    *command, code = spawner.python_calling("jumar._sandbox.supervisor")
    lowered = (
        "from jumar._sandbox import job; job.MAX_PROCESSES = 8; "
        "job.MAX_OUTPUT_BYTES = 4 << 20; job.MAX_LINE_BYTES = 1 << 18; from "
    )
    command.append(code.replace("; from ", f"; {lowered}"))
    monkeypatch.setattr(spawner, "python_calling", lambda module: command)


def test_a_trial_that_passes_a_limit_fails_alone(root, low_limits):
    report = "import json; report = {'loss': 1, 'items': [1] * 200_000}\n"
    excesses = {
        "import subprocess\nfor p in [subprocess.Popen(['sleep', '30']) for _ in range(12)]: p.wait()": "processes",
        "import time; print('line\\n' * (1 << 20)); time.sleep(30)": "printed more",
        report + "print(json.dumps(report))": "result line",
        report + "print(json.dumps(report, indent=1))": "result line",
    }
    with rig(simple(root)) as real:
        for code, reason in excesses.items():
            outcome = real.trial(code)
            assert (outcome.status, outcome.score) == ("limit", None), code
            assert reason in outcome.reason
            assert len(outcome.log) < 40_000
        assert real.trial("print('.' * (1 << 20)); print('loss: 2')").score == 2


def test_a_trial_that_writes_too_much_fails_alone(root, monkeypatch):
    monkeypatch.setattr(failures, "MAX_WRITTEN_BYTES", 1 << 20)
    writing = """
        import os
        folder = os.environ.get({!r}, ".") + "/deep/er"
        os.makedirs(folder)
        for n in range({}):
            open(f"{{folder}}/{{n}}", "wb").write(bytes(400_000))
        print("loss: 1")
    """
    with rig(simple(root, {"data.bin": bytes(2 << 20)}, top='share = "data.bin"')) as real:
        for place in ("JUMAR_OUT", "HOME", "TMPDIR", "the workspace"):
            outcome = real.trial(writing.format(place, 3))
            assert (outcome.status, outcome.score) == ("limit", None), place
            assert "left more than" in outcome.reason
        assert real.trial(writing.format("JUMAR_OUT", 2)).score == 1


def test_long_logs_and_feedback_are_cut():
    log = capture.OutputLog()
    for _ in range(100):
        log.add(b"x" * 65536)
    assert len(log.text()) < 33_000
    outcome = read.read_outcome([json.dumps({"loss": 1, "feedback": "x" * 10**6})], "loss")
    assert (outcome.score, len(blanked(outcome, Secrets()).feedback)) == (1, MAX_FEEDBACK)


@pytest.mark.parametrize("depth", [500, 990, 1490, 5000, 9990, 100_000])
def test_deeply_nested_json_is_no_number(depth):
    nest = "[" * depth + "]" * depth
    line = f'{{"loss": {nest}, "feedback": {nest}}}'
    assert read.read_outcome([line], "loss").status == "bad_metric"


@pytest.mark.parametrize(
    "part",
    ["x", "1", " ", "{", "[", '"', '\\"', "{'a", "a(b=", "1m ", "|", "-", "\n", "\n ", "\x1b["],
)
def test_long_runs_of_anything_are_read_in_linear_time(part):
    """A quadratic pattern would take hours over these."""
    for start in ("", "loss ", "loss: ", '{"loss": 1, "a": '):
        sieve = capture.Sieve(["loss"])
        sieve.add(f"{start}{part * 200_000}\nthe end\nloss: 2".encode())
        assert read.read_outcome(sieve.lines(), "loss").score == 2


def test_advice_on_a_failure_is_found_in_linear_time(root):
    word = "a" * 500_000
    log = f"No such file: {word}\n{'CUDA' * 20_000}\nrmse: 1"
    with rig(simple(root)) as real:
        failure = replace(read.read_outcome([], "loss"), log=log)
        assert real.parts.measure.explain(failure).endswith("--metric rmse")


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("order", [list, reversed])
def test_no_part_of_a_result_that_is_too_long_is_read(monkeypatch, indent, order):
    monkeypatch.setattr(capture, "MAX_LINE_BYTES", 1 << 17)
    report = dict(order([("loss", 1), ("outputs", [1] * 100_000)]))
    sieve = capture.Sieve(["loss"])
    sieve.add(f"loss: 7\n{json.dumps(report, indent=indent)}\n".encode())
    assert sieve.overflowed


def test_a_huge_message_from_an_agent_fails_its_step(root, monkeypatch):
    monkeypatch.setattr(sandboxed, "MAX_MESSAGE_BYTES", 1 << 20)
    agent = "def step(lab):\n    lab.ask('x' * (3 << 20))\n"
    with rig(simple(root), agent) as real, pytest.raises(jumar.JumarError, match="more than 1 MB"):
        loop.run(real.state, real.parts, Limits(trials=1))


def test_a_huge_request_from_a_trial_is_refused_unread():
    with (
        closing(gateway.Gateway([])) as server,
        closing(HTTPConnection("127.0.0.1", server.server_port, timeout=60)) as connection,
    ):
        length = {"Content-Length": str(gateway.MAX_REQUEST_BYTES + 1)}
        connection.request("POST", "/v1/chat/completions", headers=length)
        response = connection.getresponse()
        assert response.status == 413
        assert b"at most 16,777,216" in response.read()
