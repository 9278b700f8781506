"""Headless Chromium, which makes no request of its own."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser_page(**options):
    """A page that notes its `problems` and its `requests`."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(**options)
        page.problems, page.requested = [], []
        page.on(
            "console",
            lambda message: message.type == "error" and page.problems.append(message.text),
        )
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("request", lambda request: page.requested.append(request.url))
        try:
            yield page
        finally:
            browser.close()


def spots(page, chart):
    """Where on the screen a chart's dots are, in the order of its series."""
    picture = page.locator(f"#{chart} > svg")
    picture.scroll_into_view_if_needed()
    box, paths = picture.bounding_box(), picture.locator("[stroke-linecap]").all()
    drawn = re.findall(r"M(.+?),(.+?)h0", "".join(path.get_attribute("d") for path in paths))
    return [(box["x"] + float(x), box["y"] + float(y)) for x, y in drawn]
