"""What a reader does with a report or the viewer: repeat the run, follow links, watch, compare."""

import shlex
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from support.browser import CHROMIUM, browser_page, spots
from support.private.report import Viewer
from support.private.runs import find_run
from support.server import ScriptedServer, block
from support.tasks import commit, git, jumar, write

import jumar as api

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
GOAL = "Use fewer cycles, and keep the output as it is. " * 21
CODE = "SAVED = 0\nprint('cycles', 147741 - SAVED)\nprint('size', 10 + 3 * SAVED)\n"
OUTER = "def step(lab):\n    lab.propose(lab.best, lab.ask('Save one more.'), idea='One more')\n"
TASK = ["--edit", "a.py", "--eval", "python a.py", "--metric", "cycles", "--direction", "min"]
TASK += ["--track", "size"]


def searched(root, *arguments):
    steps = [block(f"SAVED = {n}", f"SAVED = {n + 1}") for n in range(4)]
    with closing(ScriptedServer(*steps)) as server:
        words = [server.url if word == "URL" else word for word in arguments]
        ran = jumar(root, *words)
    assert ran.status == 0, ran.err
    return server.url


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A run made with flags alone."""
    root = write(tmp_path_factory.mktemp("task"), {"a.py": CODE, "mine/agent.py": OUTER})
    model = ["--model", "m", "--base-url", "URL", "--price", "0.5,0.5", "--agent", "./mine"]
    more = ["--goal", GOAL, "--hint", "Try $SAVED.", "--trials", "4", "--workers", "1"]
    searched(root, "run", *TASK, *model, *more)
    return root


@pytest.fixture(scope="module")
def tab():
    with browser_page(viewport={"width": 390, "height": 800}) as opened:
        yield opened


def opened(tab, root, file, fragment=""):
    api.report(file, task=root)
    tab.goto(file.as_uri() + fragment)
    tab.wait_for_selector("body[data-ready]")
    return tab


def command_on(tab):
    return shlex.split(tab.text_content("#repeat dd"))[1:]


def top_of(tab, selector):
    return tab.locator(selector).first.bounding_box()["y"]


@contextmanager
def viewing(root):
    with Viewer(root, 0) as viewer:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        try:
            yield viewer
        finally:
            viewer.shutdown()


def test_the_command_to_repeat_a_run_repeats_it(root, tab, tmp_path):
    words = command_on(opened(tab, root, tmp_path / "r.html"))
    assert words[words.index("--hint") + 1] == "Try $SAVED."
    words[words.index("--base-url") + 1] = "URL"
    copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns(".jumar"))
    searched(copy, *words)
    first, second = api.show(task=root), api.show(task=copy)
    assert (second.result, second.interventions, second.seed) == (147737, 1, first.seed)


def test_the_figures_differ_and_are_on_a_phones_first_screen(root, tab, tmp_path):
    figures = opened(tab, root, tmp_path / "r.html").locator("#figures dd").all_inner_texts()
    assert figures[3] == "147737"
    assert "147741" in tab.inner_text("#rows")
    assert float(figures[4].removeprefix("$")) == pytest.approx(api.show(task=root).cost, abs=1e-4)
    assert top_of(tab, "#figures dd") < 700


def test_a_candidate_has_an_address_and_links_to_its_ancestors(root, tab, tmp_path):
    opened(tab, root, tmp_path / "r.html", "#3").wait_for_selector("h3:text('Candidate 3')")
    assert tab.locator("#details a").all_inner_texts() == ["original", "1", "2", "3"]
    tab.click("#details a:text-is('1')")
    tab.wait_for_selector("h3:text('Candidate 1')")
    assert tab.url.endswith("#1")
    assert -1 < top_of(tab, "#details") < 800
    tab.evaluate("location.hash = 99")
    tab.wait_for_selector("#details :text('There is no candidate 99')")


def test_a_tracked_metric_is_plotted_against_the_score(root, tab, tmp_path):
    opened(tab, root, tmp_path / "r.html").select_option("#tracked", "size")
    drawn = tab.evaluate("trade.series.flatMap((t) => t.x.map((x, at) => [x, t.y[at]]))")
    assert sorted(drawn) == [[10 + 3 * n, 147741 - n] for n in range(5)]
    tab.mouse.move(*(point := spots(tab, "trade")[0]))
    assert tab.inner_text("#trade .tip") == "candidate 1"
    tab.mouse.click(*point)
    tab.wait_for_selector("h3:text('Candidate 1')")


def ticks(tab, chart, anchor):
    """Each number on an axis, with where it is on the screen."""
    labels = tab.locator(f"#{chart} [text-anchor={anchor}]").all()
    boxes = {one.text_content(): one.bounding_box() for one in labels}
    middles = {
        k: (b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for k, b in boxes.items() if b
    }
    return {float(text): at for text, at in middles.items() if text[-1:].isdigit()}


def test_a_point_lies_at_its_numbers_on_both_axes_and_a_drag_zooms(root, tab, tmp_path):
    opened(tab, root, tmp_path / "r.html").select_option("#tracked", "size")
    first, second, *_, original, _ = spots(tab, "trade")
    across, up = ticks(tab, "trade", "middle"), ticks(tab, "trade", "end")
    assert original == pytest.approx((across[10][0], up[147741][1]), abs=2)
    assert second[1] == pytest.approx(up[147739][1], abs=2)

    tab.mouse.move(first[0] - 9, first[1] - 9)
    tab.mouse.down()
    tab.mouse.move(second[0] + 9, second[1] + 9)
    tab.mouse.up()
    zoomed = ticks(tab, "trade", "middle")
    assert 12 < min(zoomed) < max(zoomed) < 17
    tab.dblclick("#trade > svg", position={"x": 99, "y": 200})
    assert ticks(tab, "trade", "middle").keys() == across.keys()
    tab.click("#trade button:has-text('others')")
    assert len(spots(tab, "trade")) == 2


def test_the_live_page_keeps_the_readers_place_and_outlives_a_failed_poll(root, tmp_path, tab):
    copy = shutil.copytree(root, tmp_path / "copy")
    folder = find_run(None, copy)
    with closing(sqlite3.connect(folder.ledger)) as ledger, ledger:
        last = "SELECT max(id) FROM records WHERE kind = 'Proposed'"
        ledger.execute(f"DELETE FROM records WHERE id >= ({last})")
    with viewing(copy) as viewer:
        tab.goto(f"{viewer.url}/{folder.id}#2")
        tab.wait_for_selector("body[data-ready] #details details")
        tab.fill("#filter", "more")
        tab.click("#goal summary")
        tab.route("**/stamp", lambda route: route.abort())
        tab.wait_for_selector("#status:text('not answering')")
        with (
            closing(sqlite3.connect(find_run(None, root).ledger)) as later,
            closing(sqlite3.connect(folder.ledger)) as now,
        ):
            later.backup(now)
        tab.unroute("**/stamp")
        tab.wait_for_selector("h1:text('Better')")
        tab.wait_for_selector("#status:empty", state="attached")
        assert (tab.input_value("#filter"), tab.locator("#rows tr").count()) == ("more", 4)
        assert tab.locator("#goal details[open]").count() == 1
        assert tab.inner_text("#details h3").startswith("Candidate 2")
        tab.click("a:text('All runs')")
        cells = tab.locator("tbody td").all_inner_texts()
        assert cells[:5] == [folder.id, "better here", "cycles", "147741", "147737"]
        assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_the_page_of_a_judged_change_tells_of_no_search_and_can_be_repeated(tab, tmp_path):
    change = write(tmp_path / "change", {"a.py": CODE})
    git(change, "init")
    commit(change)
    write(change, {"a.py": CODE.replace("SAVED = 0", "SAVED = 5")})
    assert jumar(change, "judge", *TASK[2:]).status == 0
    text = opened(tab, change, tmp_path / "r.html").inner_text("main")
    assert "Search's best" not in text
    assert jumar(change, *command_on(tab)).status == 0
    assert api.show(task=change).result == 147736
