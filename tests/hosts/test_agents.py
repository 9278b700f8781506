"""An agent's folder runs confined, and can harm only its own steps."""

import socket

import pytest
from support.private.hosts import sandboxed
from support.tasks import simple, write

import jumar


def run_agent(root, source, **options):
    agent = write(root.parent / "agent", {"agent.py": source})
    return jumar.run(root, agent=agent, **{"trials": 1, "workers": 1, **options})


def test_an_agent_reaches_nothing_but_its_lab(root, monkeypatch, both_ways):
    monkeypatch.setenv("DUMMY_TOKEN", "dummy")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
            import glob, os, socket

            def step(lab):
                reached = [name for name in os.environ if name == "DUMMY_TOKEN"]
                for name, action in dict(
                    task=lambda: open("{root}/jumar.toml"),
                    ledger=lambda: os.listdir("{root}/.jumar/runs"),
                    itself=lambda: open("agent.py", "a"),
                    network=lambda: socket.create_connection({listener.getsockname()}),
                ).items():
                    try:
                        action()
                        reached.append(name)
                    except OSError:
                        pass
                lab.propose(lab.best, {{"train.py": "print('loss: 9')"}}, idea=f"reached {{reached}}")
        """
        assert run_agent(simple(root), source).candidates[1].idea == "reached []"


@pytest.mark.parametrize("fault", ["os._exit(3)", "time.sleep(600)", "raise SystemExit"])
def test_an_agent_that_dies_or_hangs_loses_one_step(root, monkeypatch, fault):
    monkeypatch.setattr(sandboxed, "THINKING_SECONDS", 4.0)
    source = f"""
        import os, time

        def step(lab):
            if lab.step == 0:
                {fault}
            lab.propose(lab.best, {{"train.py": "print('loss: 9')"}})
    """
    assert run_agent(simple(root), source).trials == 1


def test_an_agent_that_does_not_load_fails_the_run_with_its_line(root):
    with pytest.raises(jumar.JumarError, match=r"No module named 'nothing' \(agent.py, line 2\)"):
        run_agent(simple(root), "import os\nimport nothing\n")
