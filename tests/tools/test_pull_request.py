"""The steps of the GitHub action and of the GitLab recipe, run on shallow clones."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.tasks import TRAIN, commit, git, simple, write

ROOT = Path(__file__).parents[2]
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]


def request(tmp_path, quality):
    """A branch, and a main that has since gained more than it. Returns its clone, and main's two ends."""
    origin = simple(tmp_path / "origin")
    git(origin, "init", "-b", "main")
    commit(origin)
    start = git(origin, "rev-parse", "HEAD").strip()
    git(origin, "switch", "-c", "change")
    for value in (1.1, quality):
        commit(write(origin, {"train.py": TRAIN.replace("= 1.0", f"= {value}")}))
    git(origin, "switch", "main")
    commit(write(origin, {"train.py": TRAIN.replace("= 1.0", "= 4.5")}))
    git(tmp_path, "clone", "--depth", "1", "--branch", "change", origin.as_uri(), "clone")
    return tmp_path / "clone", start, git(origin, "rev-parse", "HEAD").strip()


def action(tmp_path, clone, base, flags):
    (step,) = (
        s
        for s in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        if s["id"] == "judge"
    )
    (tmp_path / "jumar").symlink_to(sys.prefix)
    files = {name: tmp_path / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    for file in files.values():
        file.touch()
    env = {**os.environ, **files, "RUNNER_TEMP": tmp_path, "BASE": base, "FLAGS": flags}
    status = subprocess.run([*BASH, step["run"]], cwd=clone, env=env).returncode
    return status, *(file.read_text() for file in files.values())


@pytest.mark.parametrize(("quality", "status", "verdict"), [(3, 0, "improved"), (0, 1, "worse")])
def test_the_action_judges_from_where_the_branch_began(tmp_path, quality, status, verdict):
    clone, _, tip = request(tmp_path, quality)
    flags = """--fail-if-worse --eval "python train.py '$(touch made)'" """
    found, summary, output = action(tmp_path, clone, tip, flags)
    assert (found, output) == (status, f"verdict={verdict}\n")
    assert summary.startswith(f"**Jumar's verdict: `{verdict}`.**")
    assert "-QUALITY = 1.0" in summary
    assert not (clone / "made").exists()


def test_an_action_that_cannot_judge_fails_and_says_so(tmp_path):
    clone, _, tip = request(tmp_path, 3)
    status, summary, output = action(tmp_path, clone, tip, "--metric absent")
    assert (status, output) == (2, "")
    assert "could not judge" in summary


@pytest.mark.parametrize(("quality", "status", "verdict"), [(3, 0, "improved"), (0, 1, "worse")])
def test_the_gitlab_recipe_leaves_a_summary_whatever_the_verdict(
    tmp_path, quality, status, verdict
):
    clone, start, _ = request(tmp_path, quality)
    recipe = re.findall(
        r"(?s)```yaml\n(.*?)```", (ROOT / "docs/guides/pull-request.md").read_text()
    )[1]
    job = yaml.safe_load(recipe)["jumar"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "CI_MERGE_REQUEST_DIFF_BASE_SHA": start}
    assert (
        subprocess.run([*BASH, "\n".join(job["script"])], cwd=clone, env=env).returncode == status
    )
    assert f"`{verdict}`" in (clone / job["artifacts"]["paths"][0]).read_text()
