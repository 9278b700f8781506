"""One HTML file that asks the network for nothing. All text reaches it as JSON, never as markup."""

import base64
import gzip
import json
from importlib.resources import files

from jumar._report.facts import Json, facts, story
from jumar._runs import Run

STORY_BYTES = 3_000_000
"""With the charting library and 5,000 candidates, this keeps a page under 10 MB."""
_CHUNK, _LONGEST_TEXT = 100, 200_000
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def page(run: Run, *, live: bool = False) -> str:
    """A `live` page asks its own server whether the run has moved on."""
    data = {**facts(run), "live": live, "chunk": _CHUNK, "stories": _stories(run)}
    return assemble("run", data, live=live)


def assemble(kind: str, data: Json, *, live: bool = False) -> str:
    """The page whose body and script are `kind`.html and `kind`.js."""
    own = files("jumar._report")
    parts = {
        "POLICY": _POLICY + "; connect-src 'self'" * live,
        "STYLE": own.joinpath("page.css").read_text("utf-8"),
        "DATA": json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        "CHARTS": files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        "SCRIPT": "".join(own.joinpath(f"{name}.js").read_text("utf-8") for name in ("page", kind)),
        "BODY": own.joinpath(f"{kind}.html").read_text("utf-8"),
    }
    pieces = own.joinpath("page.html").read_text("utf-8").split("@@")
    return "".join(parts[piece] if at % 2 else piece for at, piece in enumerate(pieces))


def _stories(run: Run) -> list[str]:
    """Packed in chunks, which the page opens on a click. Texts are cut until all of them fit."""
    stories = [story(run, key) for key in run.state.history.candidates]
    longest = _LONGEST_TEXT
    while True:
        cut = [{head: _cut(text, longest) for head, text in one.items()} for one in stories]
        chunks = (json.dumps(cut[at : at + _CHUNK]).encode() for at in range(0, len(cut), _CHUNK))
        packed = [base64.b64encode(gzip.compress(chunk, 6, mtime=0)).decode() for chunk in chunks]
        if (size := sum(map(len, packed))) <= STORY_BYTES or not longest:
            return packed
        in_use = min(longest, max(len(text) for one in stories for text in one.values()))
        longest = int(0.9 * in_use * STORY_BYTES / size)


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    gap = "\n[cut to keep this page small; `jumar show --candidate` has it all]\n"
    return text[: longest // 2] + gap + text[len(text) - longest // 2 :]
