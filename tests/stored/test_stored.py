"""What users have stored opens whole. Each archive is what `make.py` wrote with an earlier Jumar."""

import json
import shutil
from pathlib import Path

import pytest
from support.stored import assert_holds
from support.tasks import jumar

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("kind", ["run", "evolve", "research", "proxy"])
def test_it_reads_as_it_did(stored, kind):
    for command, then in json.loads((stored / f"{kind}.json").read_text()):
        assert_holds(jumar(stored / kind, *command, "--json").json, then)
    if kind != "proxy":
        assert jumar(stored / kind, "report", "-o", "page.html").status == 0


def test_a_submission_can_be_applied_and_an_agent_exported(stored):
    assert jumar(stored / "run", "apply", "1").status == 0
    assert "QUALITY = 4.0" in (stored / "run/train.py").read_text()
    assert jumar(stored / "evolve", "evolve", "export", "agent").status == 0
    assert "STRIDE = 9" in (stored / "evolve/agent/agent.py").read_text()
