"""One HTML file that asks the network for nothing. All text reaches it as JSON, never as markup."""

import base64
import gzip
import json
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

from jumar._evolve.run import EvolveRun
from jumar._proxy.research.run import ResearchRun
from jumar._report.research_data import research_data
from jumar._report.run_data import Json, candidate_texts, evolve_data, run_data
from jumar._runs.run import Run

DETAIL_BYTES = 3_000_000
"""With 5,000 candidates, this keeps a page under 10 MB."""
_CHUNK, _LONGEST_TEXT = 100, 200_000
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_KINDS: dict[type, tuple[list[str], Callable[[Any], Json]]] = {
    EvolveRun: (["evolve"], evolve_data),
    ResearchRun: (["panels", "research"], research_data),
}
"""The further sections of a kind of run, and their data."""


def page(run: Run, *, stamp: str | None = None) -> str:
    """With a `stamp` it is live: it asks its own server whether the run has moved on from that."""
    sections = _KINDS[type(run)][0] if type(run) in _KINDS else []
    return assemble("run", page_data(run, stamp), sections=sections, live=bool(stamp))


def page_data(run: Run, stamp: str | None) -> Json:
    own = _KINDS[type(run)][1](run) if type(run) in _KINDS else {}
    return {**run_data(run), "stamp": stamp, "chunk": _CHUNK, "details": _details(run), **own}


def proxy_page(data: Json) -> str:
    """Of what `proxy_data` gives."""
    return assemble("proxy", data, sections=["panels"])


def assemble(kind: str, data: Json, *, sections: Sequence[str] = (), live: bool = False) -> str:
    """The page whose body and script are `kind`.html and `kind`.js, with sections likewise."""
    inserted = "".join(asset(f"{name}.html") for name in sections)
    parts = {
        "POLICY": _POLICY + "; connect-src 'self'" * live,
        "STYLE": asset("page.css"),
        "DATA": json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
        "SCRIPT": "".join(asset(f"{name}.js") for name in ("page", "chart", kind, *sections)),
        "BODY": asset(f"{kind}.html").replace("<!--section-->", inserted),
    }
    pieces = asset("page.html").split("@@")
    return "".join(parts[piece] if at % 2 else piece for at, piece in enumerate(pieces))


def asset(name: str) -> str:
    return files("jumar._report").joinpath("assets", name).read_text("utf-8")


def _pack(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _details(run: Run) -> list[str]:
    """Packed in chunks, which the page opens on a click. Texts are cut until all of them fit."""
    details = [candidate_texts(run, key) for key in run.state.history.candidates]
    longest = _LONGEST_TEXT
    while True:
        cut = [{head: _cut(text, longest) for head, text in one.items()} for one in details]
        chunks = (json.dumps(cut[at : at + _CHUNK]).encode() for at in range(0, len(cut), _CHUNK))
        packed = list(map(_pack, chunks))
        if (size := sum(map(len, packed))) <= DETAIL_BYTES or not longest:
            return packed
        in_use = min(longest, max(len(text) for one in details for text in one.values()))
        longest = int(0.9 * in_use * DETAIL_BYTES / size)


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    gap = "\n[cut to keep this page small; `jumar show --candidate` has it all]\n"
    return text[: longest // 2] + gap + text[len(text) - longest // 2 :]
