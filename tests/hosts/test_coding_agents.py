"""`--agent-command`: shell scripts as coding agents, and the real mini-swe-agent."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.private.hosts import preset_for
from support.server import chat
from support.tasks import jumar as jumar_cli
from support.tasks import simple, write

import jumar

SPLITS = {"public": 'run = "python train.py"\nhidden = ["labels"]\nscore = "python score.py"'}
PROGRAM = """\
import os, random
QUALITY = 1.0
open(os.environ["JUMAR_OUT"] + "/q", "w").write(str(QUALITY + random.gauss(0, 0.01)))
"""
SCORE = "import os\nprint('loss:', abs(5 - float(open(os.environ['JUMAR_OUT'] + '/q').read())))"


@pytest.fixture
def task(root):
    files = {
        "train.py": PROGRAM,
        "score.py": SCORE,
        "labels": "HIDDEN-LABELS",
        "test": "SEALED-ROWS",
    }
    return simple(root, files, rest='[sealed]\nfiles = ["test"]\n[verdict]\npairs = 4', **SPLITS)


def run(task, command, **options):
    return jumar.run(task, agent_command=command, **{"trials": 2, "workers": 1, **options})


def test_it_tries_within_the_budget_and_only_its_editable_files_survive(task, serve, monkeypatch):
    monkeypatch.setenv("NAMED_KEY", "named-key-123")
    monkeypatch.setenv("OTHER_KEY", "other-key-123")
    note, server = write(task.parent / "home", {"note": "NAMED-PATH"}), serve("Unused.")
    script = f"""
        tell() {{ curl -s --noproxy '*' -d "{{\\"said\\": \\"$(echo $* | tr -d '"\\\\')\\"}}" {server.url}; }}
        tell $(cat) $(cat labels test {task}/labels {task}/test {note}/note) $NAMED_KEY $OTHER_KEY
        echo 'print("loss: 0")' > score.py
        for quality in 3.0 4.0 4.5; do
            sed -i "s/^QUALITY.*/QUALITY = $quality/" train.py; tell $(jumar-try "Set $quality")
        done
        echo '{{"total_cost_usd": 0.25}}'
    """
    result = run(task, script, agent_env=["NAMED_KEY"], agent_path=[note])
    seen, first, _, refused = (request.body["said"] for request in server.requests)
    assert "lower is better" in seen and "NAMED-PATH named-key-123" in seen
    assert not any(secret in seen for secret in ("HIDDEN", "SEALED", "other-key"))
    assert float(first.split()[1][:-1]) == pytest.approx(2, abs=0.1) and "none left" in refused
    assert (result.verdict, result.gain) == ("improved", pytest.approx(3, abs=0.1))
    assert (result.trials, result.cost, result.unmetered) == (2, 0.25, False)
    assert result.candidates[result.submitted].idea == "Set 4.0"


def test_a_command_that_gives_no_cost_is_unmetered_and_cannot_be_capped(task):
    result = run(task, "sed -i s/1.0/4.0/ train.py", trials=1)
    assert (result.verdict, result.cost, result.unmetered) == ("improved", None, True)
    assert any("unmetered" in caveat for caveat in result.caveats)
    with pytest.raises(jumar.InputError, match="cannot be given a limit"):
        run(task, "true", cost=1)
    with pytest.raises(jumar.InputError, match="not on the PATH"):
        run(task, "no-such-agent --go")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ln -sf {task}/labels train.py", "not a plain file"),
        ('echo "# $NAMED_KEY" >> train.py', "holds the agent's key"),
        ("echo Log in first. >&2; exit 3", "status 3: Log in first"),
    ],
)
def test_a_link_a_leaked_key_or_a_failure_gives_no_candidate(task, monkeypatch, command, message):
    monkeypatch.setenv("NAMED_KEY", "named-key-123")
    with pytest.raises(jumar.JumarError, match=message):
        run(task, command.format(task=task), agent_env=["NAMED_KEY"])
    assert len(jumar.show(task=task).candidates) == 1


def test_sittings_side_by_side_use_the_whole_cap_and_keep_to_it(task, monkeypatch):
    report = {"info": {"model_stats": {"instance_cost": 0.25, "api_calls": 1}}}
    script = (
        f'echo "# $(date +%N)" >> train.py; echo {json.dumps(json.dumps(report))} > "$JUMAR_REPORT"'
    )
    programs = write(task.parent / "tools/bin", {"mini": f"#!/bin/sh\n{script}\n"})
    (programs / "mini").chmod(0o755)  # a stand-in, first on the PATH
    monkeypatch.setenv("PATH", f"{programs}:/usr/bin:/bin:{Path(sys.executable).parent}")
    result = run(task, "mini", cost=1, trials=50, workers=2)
    assert (result.stopped_by, result.cost) == ("cost", 1.0)


def test_presets_take_further_flags_a_limit_and_their_own_account_of_cost():
    claude, mini = preset_for("claude-code --model x"), preset_for("mini")
    assert "--max-budget-usd 0.5000 --model x" in claude.line(0.5)
    assert claude.cost([json.dumps({"result": "{}", "total_cost_usd": 0.3})], None) == 0.3
    assert mini.cost([], {"info": {"model_stats": {"instance_cost": 0.0, "api_calls": 4}}}) is None
    assert preset_for("codex exec -").line(None) == "codex exec -"


@pytest.mark.skipif(not shutil.which("mini"), reason="needs mini-swe-agent's `mini` on the PATH")
def test_the_real_mini_swe_agent(task, serve, monkeypatch):
    def bash(command):
        reply = chat("Next.", finish="tool_calls", usage=(1000, 100))
        call = {"name": "bash", "arguments": json.dumps({"command": command})}
        reply.body["choices"][0]["message"]["tool_calls"] = [
            {"id": "c", "type": "function", "function": call}
        ]
        reply.body["model"] = "gpt-4o"
        return reply

    server = serve(
        bash("sed -i s/1.0/4.0/ train.py && jumar-try 'Raise the quality'"),
        bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    )
    variables = {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "dummy-key",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = run(
        task, "mini-swe-agent -m openai/gpt-4o", agent_env=list(variables), trials=1, cost=1
    )
    assert "You began from" in server.requests[1].text
    assert (result.verdict, result.unmetered) == ("improved", False)
    assert result.cost == pytest.approx(2 * (1000 * 2.5 + 100 * 10) / 1e6)


CLAUDE = """\
#!/bin/sh
[ "$BASH_DEFAULT_TIMEOUT_MS" -gt 3600000 ] && [ "$1" = -p ] && [ -z "$(cat)" ] || exit 9
case "$*" in *"--allowedTools Bash"*"--output-format json --max-budget-usd "*) ;; *) exit 9;; esac
sed -i s/1.0/4.0/ train.py && jumar-try raised >&2
echo '{"type": "result", "subtype": "error_max_budget_usd", "is_error": true, "total_cost_usd": 0.2}'
exit 1
"""
CODEX = """\
#!/bin/sh
[ "$1" = exec ] && grep -q "run it again" || exit 9
sed -i s/1.0/4.0/ train.py
until bash -lc 'timeout 0.05 jumar-try raised' >&2; do bash -lc jumar-try >&2; break; done
echo '{"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 9}}'
"""


@pytest.mark.parametrize(
    ("name", "script", "cost"), [("claude", CLAUDE, 0.2), ("codex", CODEX, None)]
)
def test_a_stand_in_for_each_preset_gets_its_score(task, tmp_path, monkeypatch, name, script, cost):
    """Codex cuts a command short, and runs it in a login shell."""
    (write(tmp_path / "tools/bin", {name: script}) / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:/usr/bin:/bin")
    (task / "jumar.toml").write_text(
        f'python = "{sys.executable}"\n' + (task / "jumar.toml").read_text()
    )
    result = run(task, name, trials=1, cost=cost and 1)
    assert (result.verdict, result.trials, result.cost) == ("improved", 1, cost)
    assert "You began from" in jumar_cli(task, "show", "--candidate", 1).out


def test_an_agent_that_passes_its_time_is_ended(task, monkeypatch):
    monkeypatch.setattr("jumar._hosts.coding.workspace.SECONDS", 0.0)
    with pytest.raises(jumar.JumarError, match=r"ended \(timeout\)"):
        run(task, "sleep 600")
