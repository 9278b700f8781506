"""The pages of `evolve` and `proxy`, in Chromium."""

import json
import re
import shutil
import sqlite3
import threading
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pytest
from support import assessing, panel
from support.browser import CHROMIUM, browser_page, spots
from support.evolving import workshop
from support.private.cli import app
from support.private.evolve import AgentMeasure
from support.private.kernel import Outcome
from support.private.report import Viewer, assemble, page
from support.private.runs import find_run, opened
from support.private.top import any_kind
from support.server import ScriptedServer, block, whole
from support.tasks import write
from typer.testing import CliRunner

pytestmark = pytest.mark.xdist_group("pages")
MARKUP = "<a href=x>a</a><b>&lt;"
HOSTILE = f"{MARKUP}</script><img src=x onerror=alert(1)> @@DATA@@"
ERB = Path(__file__).parents[1] / "proxy/erb"
FOREIGN = "main :is(a:not([href^='#']), b, img)"


def command(root, *arguments):
    with chdir(root):
        done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def data_of(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


def page_of(root):
    with opened(find_run(None, root), any_kind) as run:
        return page(run)


def cut_short(root, copy, before):
    """As the run was before its first record of this kind."""
    shutil.copytree(root, copy)
    with closing(sqlite3.connect(find_run(None, copy).ledger)) as ledger, ledger:
        first = next(row[0] for row in ledger.execute("SELECT * FROM records") if before in row)
        ledger.execute("DELETE FROM records WHERE id >= ?", (first,))
    return copy


@pytest.fixture(scope="module")
def tab():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    with browser_page(viewport={"width": 390, "height": 800}) as opened_tab:
        yield opened_tab


@pytest.fixture
def show(tab, tmp_path):
    """Draws a page, which must log no error, ask for nothing, obey no markup and fit a phone."""

    def shown(html):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        file.write_text(html, "utf-8")
        del tab.problems[:], tab.requested[:]
        tab.goto(file.as_uri())
        tab.wait_for_selector("body[data-ready]")
        assert (tab.problems, tab.requested) == ([], [file.as_uri()])
        assert tab.locator(f"{FOREIGN}, .chart:empty:visible").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        return tab

    return shown


def plotted(tab, chart, axis):
    return tab.evaluate(
        "([id, axis]) => document.getElementById(id).series.map((t) => t[axis])", [chart, axis]
    )


def hovered(tab, chart):
    tab.mouse.move(*spots(tab, chart)[0])
    assert tab.locator(FOREIGN).count() == 0
    return tab.text_content(f"#{chart} .tip")


def graded(grader, order, meter):
    """In place of inner runs, which are slow: a longer stride is better, and less so held out."""
    if not (found := re.search(r"STRIDE = (\d+)", order.files["agent.py"])):
        return Outcome(status="crashed", reason="It does not load.")
    stride = int(found[1])
    task, worth = ("a", 0.1) if order.split == "public" else ("c", 0.05)
    score = stride * (worth + order.seed % 97 / 10_000)
    extra = {"failed": 0, "limits": vars(grader.limits)}
    return Outcome(score=score, extra=extra, items={task: score}, groups={task: "hills"})


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    root = workshop(tmp_path_factory.mktemp("evolved"))
    outer = "def step(lab):\n    lab.propose(lab.best, lab.ask('Rewrite it.'))\n"
    write(root, {"outer/agent.py": outer})
    server = ScriptedServer(
        f"{HOSTILE}\n" + block("STRIDE = 2", f"STRIDE = 6  # {MARKUP}"),
        block(f"STRIDE = 6  # {MARKUP}", "STRIDE = 9"),
    )
    flags = "--selection select --held-out held --outer outer --accept argmax --price 1,1"
    flags += " --seeds 1 --inner-trials 1 --trials 2 --pairs 3 --seed 0"
    with closing(server), pytest.MonkeyPatch.context() as patch:
        patch.setattr(AgentMeasure, "measure", graded)
        return root, command(root, "evolve", "walker", *flags.split(), *server.flags)


def test_an_evolve_page_has_the_lineage_and_each_rewrites_own_diff(evolved, show):
    root, result = evolved
    data = data_of(page_of(root))
    data["tasks"][0]["name"] = MARKUP
    data["lineage"][0]["hacking"] = {"runs": 3, "gains": 0, "rate": None}
    data["lineage"][1]["hacking"] = {"runs": 3, "gains": 2, "rate": 0.626}
    tab = show(assemble("run", data, sections=["evolve"]))
    assert [agent["id"] for agent in result["lineage"]] == [0, 1, 2]
    assert plotted(tab, "grades", "y") == [
        [agent[grade] for agent in result["lineage"]] for grade in ("selection", "held_out")
    ]
    (task,) = result["tasks"]
    assert plotted(tab, "gains", "x") == [task["interval"], [task["gain"]]]
    assert tab.inner_text("#transfer") == result["transfer"]["message"]
    second = tab.locator("#rewrites pre").last.inner_text()
    assert f"-STRIDE = 6  # {MARKUP}\n+STRIDE = 9" in second
    assert HOSTILE in tab.inner_text("#rewrites")
    assert result["lineage"][2]["decision"] in tab.inner_text("#rewrites")
    tab.click("#rows tr:last-child")
    tab.wait_for_selector("#details summary:text-is('Decision')")
    assert tab.text_content("#gains .name") == MARKUP
    rates = tab.locator("#lineage td:last-child").all_inner_texts()
    assert rates == ["no saving in 3 runs", "63%, from 2 of 3 runs", "not measured"]


def test_the_view_of_an_unfinished_run_is_updated_as_it_goes_on(evolved, tab, tmp_path):
    root = cut_short(evolved[0], tmp_path / "copy", before="Submitted")
    folder = find_run(None, root)
    with Viewer(root, 0) as viewer:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        try:
            del tab.problems[:]
            tab.clock.install()
            tab.goto(f"{viewer.url}/{folder.id}")
            assert tab.inner_text("h1") == "Stopped, with no verdict"
            assert "so far: 2 of 2" in tab.inner_text("#lineage-note")
            assert "was not measured" in tab.inner_text("#hacking-note")
            assert not tab.is_visible("#gains-section")
            with (
                closing(sqlite3.connect(find_run(None, evolved[0]).ledger)) as later,
                closing(sqlite3.connect(folder.ledger)) as now,
            ):
                later.backup(now)
            tab.clock.fast_forward(3000)
            tab.wait_for_selector("#gains-section")
            assert tab.inner_text("#message") == evolved[1]["message"]
            assert tab.problems == []
        finally:
            tab.goto("about:blank")
            viewer.shutdown()


@pytest.fixture(scope="module")
def researched(tmp_path_factory):
    root = tmp_path_factory.mktemp("researched")
    flags = panel.research_files(root)
    pool = [panel.question(group, n) for group in ("easy", "telling") for n in range(12)]
    pool = [one | {"group": one["group"].replace("easy", MARKUP)} for one in pool]
    write(root, {"pool/questions.jsonl": panel.lines(pool)})
    draft = f'format = 1\nallowance = 50\n[pool]\ntelling = 12\n"{MARKUP}" = 1\n'
    server = ScriptedServer(
        lambda request: (
            whole(draft, "evaluator.toml")
            if request.body["model"] == "scripted"
            else panel.answer(request)
        )
    )
    flags += [*server.flags, "--price=1,1", "--cost=3", "--trials=1", "--min-questions=10"]
    with closing(server):
        return root, command(root, "proxy", "research", *flags)


def test_a_research_page_has_sealed_aggregates_and_only_development_points(researched, show):
    root, result = researched
    html = page_of(root)
    tab, data = show(html), data_of(html)
    _, _, points, _ = data["panels"]
    assert result["submitted"] == 1
    pa = [result["assessment"][side]["pa"] for side in ("submission", "random")]
    assert plotted(tab, "panel-0", "x")[0] == pa
    assert plotted(tab, "panel-1", "y")[0][-1] == pytest.approx(result["result"])
    (target,) = points["series"]
    assert target["labels"] == panel.DEVELOPMENT
    x, y = np.array(target["x"]), np.array(target["y"])
    assert x == pytest.approx([panel.ABILITY[model] for model in panel.DEVELOPMENT])
    score = 200 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x - y).mean() ** 2)
    assert score == pytest.approx(result["candidates"][1]["scores"][0], abs=2)
    assert MARKUP in tab.text_content("#panel-3")

    details = [tab.evaluate("(text) => unpack(text).text()", text) for text in data.pop("details")]
    everything = json.dumps(data) + "".join(details)
    assert set(re.findall(r"\bm\d+\b", everything)) == set(panel.DEVELOPMENT)
    sealed = [rf"\b{ability - 0.0123:.4f}\b" for ability in panel.ABILITY.values()]
    assert not re.search("|".join(["closed-exam", "Secret", *sealed]), everything)


@pytest.mark.parametrize(("before", "kinds"), [("Measured", []), ("Judged", ["points", "bars"])])
def test_before_the_verdict_nothing_of_the_assessment_shows(researched, tmp_path, before, kinds):
    data = data_of(page_of(cut_short(researched[0], tmp_path / "copy", before)))
    assert [one["kind"] for one in data["panels"]] == kinds
    assert data["assessment"] == {}


def test_the_page_of_a_built_proxy_has_its_held_out_predictions(tmp_path, show):
    rng = np.random.default_rng(0)
    right = rng.random((12, 30)) < np.linspace(0.2, 0.8, 12)[:, None]
    rows = [f"{HOSTILE}{m},q{q},{int(score)}" for (m, q), score in np.ndenumerate(right)]
    write(tmp_path, {"past.csv": "\n".join(["model,item,score", *rows])})
    flags = ["past.csv", "--items=6", "-o", "p.json", "--report=p.html"]
    proxy = command(tmp_path, "proxy", "build", *flags)
    tab = show((tmp_path / "p.html").read_text("utf-8"))
    for axis, key in (("x", "score"), ("y", "predicted")):
        assert plotted(tab, "panel-0", axis)[1] == [m[key] for m in proxy["models"].values()]
    checks = proxy["validation"].values()
    assert plotted(tab, "panel-1", "x") == [[c[key] for c in checks] for key in ("pa", "random_pa")]
    assert plotted(tab, "panel-3", "y")[0] == [size["stronger"]["error"] for size in proxy["sizes"]]
    assert sum(plotted(tab, "panel-4", "y")[0]) == pytest.approx(100)
    assert HOSTILE in hovered(tab, "panel-0")


def test_the_page_of_an_assessment_has_its_figures_and_points(tmp_path):
    flags = [f"--{name}={name}.csv" for name in ("reference", "targets", "models")]
    found = command(ERB, "proxy", "assess", "measured.csv", *flags, "--report", tmp_path / "a.html")
    data = data_of((tmp_path / "a.html").read_text("utf-8"))
    assert dict(data["figures"]) == {"Score": "22.59", "PA": "74.87", "PA ceiling": "91.20"}
    drawn = {
        series["name"]: list(zip(series["labels"], series["y"], series["x"], strict=True))
        for one in data["panels"][2:]
        for series in one["series"]
    }
    assert drawn == {
        name: [
            (p["model"], p["measured"], p["reference"])
            for p in target["points"]
            if p["model"] not in found["sealed_models"]
        ]
        for name, target in found["targets"].items()
        if not target["sealed"]
    }


@pytest.mark.parametrize("name", ["assess", "audit"])
def test_a_page_has_no_sealed_name_or_reference(tmp_path, name):
    flags = panel.research_files(tmp_path)[1:]
    ability = np.array(list(panel.ABILITY.values()))
    scores = (np.random.default_rng(0).random((13, 20)) < ability[:, None]).astype(float)
    scores[12, 10:] = np.nan  # so that a warning names a sealed model
    results = assessing.results_of(scores, domains=["reasoning"] * 20)
    rows = [f"m{at},{a + 0.00321:.5f},{a + 0.00789:.5f}" for at, a in enumerate(ability)]
    table = "\n".join(["model,open-exam,closed-exam", *rows])
    write(tmp_path, {"results.json": results.model_dump_json(), "reference.csv": table})
    assert "m12" in str(command(tmp_path, "proxy", name, ".", *flags, "--report=p.html"))
    everything = json.dumps(data_of((tmp_path / "p.html").read_text("utf-8")))
    assert set(re.findall(r"\bm\d+\b", everything)) == set(panel.DEVELOPMENT)
    shown = set(re.findall(r"\b0\.\d\d(?:321|789)\b", everything))
    assert shown == {row.split(",")[1] for row in rows[:4]} and "closed-exam" not in everything


@pytest.mark.parametrize("name", ["assess", "audit"])
def test_a_page_replaces_only_jumars_own(tmp_path, name):
    ability = np.linspace(0.1, 0.9, 7)
    _, *flags = assessing.saved(tmp_path, assessing.results_of(ability[:, None]), ability)
    write(tmp_path, {"mine.html": "Keep."})
    assert "error" in command(tmp_path, "proxy", name, ".", *flags, "--report=mine.html")
    assert (tmp_path / "mine.html").read_text() == "Keep."
    for scale in (1, 0.5):
        assessing.saved(tmp_path, assessing.results_of(scale * ability[:, None]), ability)
        assert "error" not in command(tmp_path, "proxy", name, ".", *flags, "--report=p.html")


def test_the_page_of_an_audit_has_only_the_parts_that_it_has_data_for(tmp_path, show):
    ability = np.linspace(0.1, 0.9, 7)
    scores = np.random.default_rng(0).random((7, 20)) < ability[:, None]
    results = assessing.results_of(scores, [MARKUP] * 5 + ["g"] * 15, [9] * 5 + [1] * 15)
    folder, *flags = assessing.saved(tmp_path, results, ability)
    command(folder, "proxy", "audit", ".", "--report=alone.html")
    (weights,) = data_of((folder / "alone.html").read_text("utf-8"))["panels"]
    assert [series["values"] for series in weights["series"]] == [[75, 25], [25, 75]]

    for file, old in (("reference.csv", ",t\n"), ("targets.csv", "\nt,")):
        text = (folder / file).read_text()
        (folder / file).write_text(text.replace(old, old.replace("t", MARKUP)))
    found = command(folder, "proxy", "audit", ".", *flags, "--report=whole.html")
    tab = show((folder / "whole.html").read_text("utf-8"))
    assert plotted(tab, "panel-3", "y")[1] == [size["pa"]["mean"] for size in found["size_curve"]]
    assert MARKUP in tab.text_content("#panel-2 .legend")
    assert found["findings"][0] in tab.inner_text("#notes")


@pytest.mark.parametrize("file", ["past.csv", "nowhere/p.html", "p.html"])
def test_a_report_overwrites_no_other_file_of_the_command(tmp_path, file):
    write(tmp_path, {"past.csv": "Keep."})
    found = command(tmp_path, "proxy", "build", "past.csv", "-o", "p.html", "--report", file)
    assert f"--report {file}" in str(found["error"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Keep."]
