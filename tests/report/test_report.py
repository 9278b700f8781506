import base64
import csv
import gzip
import http.client
import json
import random
import re
import statistics
import subprocess
import threading

import pytest
from support.browser import CHROMIUM, browser_page, spots
from support.memory import judged, noisy
from support.private.bench import Row, leaderboard
from support.private.kernel import Objective, Outcome
from support.private.report import Viewer
from support.private.report import report_page as pages
from support.server import ScriptedServer, block
from support.tasks import TRAIN, jumar, simple

import jumar as api

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)> [a](http://127.0.0.1/) @@SCRIPT@@ \x1b[2J"
KEY = "dummy-key-123456"
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


def git(root, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=root, text=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A real run, whose task is a subfolder of a repository, and whose every text is hostile."""
    root = tmp_path_factory.mktemp("repository") / "task"
    public = 'run = "echo $MY_KEY; cat inputs 2>/dev/null; python train.py"'
    top = f'goal = {json.dumps(HOSTILE)}\nenv = ["MY_KEY"]'
    simple(
        root,
        {"inputs": "SEALED-ROW\n"},
        top=top,
        public=public,
        rest='[sealed]\nfiles = ["inputs"]',
    )
    git(root.parent, "init", "-q")
    git(root, "config", "user.name", "A test")
    git(root, "config", "user.email", "test@example.invalid")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    server = ScriptedServer(
        "No edit.", f"{HOSTILE}\n" + block("QUALITY = 1.0", f"QUALITY = 4.0  # {HOSTILE}")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MY_KEY", KEY)
        patch.setenv("JUMAR_API_KEY", KEY)
        api.run(root, model="m", base_url=server.url, price=(1, 1), trials=1, workers=1)
    server.close()
    return root


def contents(file):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', file.read_text())[1])
    return data, "".join(
        gzip.decompress(base64.b64decode(chunk)).decode() for chunk in data["details"]
    )


@needs_chromium
def test_the_page_opens_clicks_through_to_a_diff_and_asks_for_nothing(finished, tmp_path):
    assert jumar(finished, "report", "-o", tmp_path / "r.html").status == 0
    with browser_page() as page:
        page.goto((tmp_path / "r.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.inner_text("h1").startswith("Better ")
        assert len(spots(page, "paired")) == 2 * api.show(task=finished).pairs
        page.click("#rows tr:last-child")
        page.wait_for_selector("#details .added")
        assert "+QUALITY = 4.0  # =1+1 </script><img" in page.inner_text("#details")
        page.select_option("#axis", "dollars")
        assert "1 unusable" in page.inner_text("#failures")
        assert page.locator("main img").count() == 0
        assert (page.problems, page.requested) == ([], [(tmp_path / "r.html").as_uri()])


def test_no_key_and_no_sealed_data_is_in_a_report(finished, tmp_path):
    api.report(tmp_path / "r.html", task=finished)
    data, details = contents(tmp_path / "r.html")
    assert "[key]" in details
    assert not re.search(f"{KEY}|SEALED-ROW", json.dumps(data) + details)
    assert f"--seed {data['seed']}" in data["repeat"]["Command"]


def test_texts_are_cut_to_keep_the_page_small(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "DETAIL_BYTES", 900)
    api.report(tmp_path / "r.html", task=finished)
    data, details = contents(tmp_path / "r.html")
    assert len(data["details"][0]) <= 900
    assert "cut to keep" in details


def test_text_stays_text_in_the_exports(finished, tmp_path):
    for name in ("r.md", "r.csv"):
        api.report(tmp_path / name, task=finished)
    summary = (tmp_path / "r.md").read_text()
    assert summary.startswith("**Jumar's verdict: `improved`.** loss is lower")
    assert "```diff\n--- a/train.py" in summary
    assert "\x1b" not in summary
    assert list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))[-1][
        "idea"
    ].startswith("'=1+1")
    with pytest.raises(api.InputError, match=r"\.html, \.md or \.csv"):
        api.report(tmp_path / "train.py", task=finished)


def test_a_branch_gets_the_change_and_the_verdict_and_nothing_else_moves(finished):
    assert "new branch gain" in jumar(finished, "apply", "--branch", "gain").out
    assert "(improved)\n\nloss is lower" in git(finished, "log", "-1", "--format=%B", "gain")
    assert git(finished, "diff", "--name-only", "HEAD", "gain") == "task/train.py\n"
    assert ((finished / "train.py").read_text(), git(finished, "status", "--porcelain")) == (
        TRAIN,
        "",
    )
    for name, cause in (("gain", "already exists"), ("--force", "not a valid")):
        with pytest.raises(api.InputError, match=cause):
            api.apply(task=finished, branch=name)


def test_the_viewer_is_read_only_and_checks_the_host(finished):
    def status(method, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", viewer.server_port)
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    run = api.show(task=finished)
    with Viewer(finished, 0) as viewer:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        assert f'href="/{run.run}"' in status("GET", "/")[1]
        stamp = status("GET", f"/{run.run}/stamp")[1]
        assert json.loads(status("GET", f"/{run.run}/data")[1])["stamp"] == stamp
        refused = [
            status("GET", "/", Host="evil.example"),
            status("GET", "/../inputs"),
            status("POST", "/"),
        ]
        viewer.shutdown()
    assert [code for code, _ in refused] == [403, 404, 501]


def test_the_evidence_card_says_yes_only_to_what_was_measured():
    def answers(result):
        card = result.evidence
        return [
            a.answer
            for a in (
                card.measured_gain,
                card.held_out_transfer,
                card.retention,
                card.human_comparison,
            )
        ]

    sealed, unknown = {"sealed": Objective("score", "max")}, "not reported"

    def with_items(x, order):
        items = {str(n): x + random.Random(f"{x} {n} {order.seed}").random() for n in range(30)}
        shifted = {key: value + (order.split == "sealed") for key, value in items.items()}
        return Outcome(score=statistics.fmean(shifted.values()), items=shifted)

    assert answers(judged(9, with_items, **sealed)) == ["yes", "yes", unknown, unknown]
    assert answers(judged(9, noisy(), **sealed)) == ["yes", unknown, unknown, unknown]
    assert answers(judged(9, noisy())) == ["yes", unknown, unknown, unknown]
    assert answers(judged(-9, noisy(), **sealed)) == ["no", "no", unknown, unknown]
    assert answers(judged(9, lambda x, _: x, **sealed)) == [unknown] * 4


@needs_chromium
def test_the_bench_page_draws_its_charts_and_keeps_names_as_text(tmp_path):
    rows = [
        Row(
            task=task,
            agent=agent,
            model=None,
            effort=None,
            seed=seed,
            status="ok",
            score=score + seed / 50,
            success=seed > 0,
            cost=score,
            mechanism=seed > 1,
        )
        for task in ("x", "<b>y</b>")
        for agent, score in (('<a href="http://127.0.0.1/">a</a>', 0.3), ("b", 0.2))
        for seed in range(3)
    ]
    data = {**leaderboard(rows), "runs": [{"task": row.task} for row in rows]}
    (tmp_path / "b.html").write_text(pages.assemble("bench", data), "utf-8")
    with browser_page() as page:
        page.goto((tmp_path / "b.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert page.locator(".chart > svg").count() == 4
        assert "<b>y</b>" in page.text_content("#tasks")
        assert (page.locator("main a").count(), page.problems, len(page.requested)) == (0, [], 1)
