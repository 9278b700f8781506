"""`EVOLVE-BLOCK-START` / `-END`: in a file that has these markers, nothing outside may change."""

import re

from jumar._kernel.edits.operations import Unusable

MARKER = re.compile(r"^[^\w\n]*EVOLVE-BLOCK-(START|END)\b.*\n?", re.MULTILINE)


def regions(text: str) -> list[tuple[int, int]] | None:
    """The spans between markers; None if the markers do not come in pairs."""
    marks = list(MARKER.finditer(text))
    if [mark[1] for mark in marks] != ["START", "END"] * (len(marks) // 2):
        return None
    return [(start.end(), end.start()) for start, end in zip(marks[::2], marks[1::2], strict=True)]


def keep_protected(path: str, old: str, new: str) -> str:
    """`old`, with its regions filled from `new`; refuses if `new` changed anything else."""
    spans, new_spans = regions(old), regions(new)
    if not spans:
        if MARKER.search(new):
            raise Unusable(f"Do not add EVOLVE-BLOCK markers to {path}.")
        return new
    outside = _outside(old, spans)
    if new_spans and len(new_spans) == len(spans):
        for was, now in zip(outside, _outside(new, new_spans), strict=True):
            if (kept := _significant(was)) != (sent := _significant(now)):
                odd = set(kept) ^ set(sent)
                line = next((x for x in kept + sent if x in odd), kept[0])
                raise Unusable(
                    f"In {path}, only lines between the EVOLVE-BLOCK markers may change, "
                    f"but this one outside them did: {line.strip()}"
                )
        inside = [new[start:end] for start, end in new_spans]
    else:
        inside = [_recover(path, outside, new)]
    return "".join(a + b for a, b in zip(outside, [*inside, ""], strict=True))


def _recover(path: str, outside: list[str], new: str) -> str:
    """The one region of a file that lost a marker, if all the protected text is still there."""
    head, tail, body = (MARKER.sub("", text) for text in (outside[0], outside[-1], new))
    whole = len(body) >= len(head) + len(tail) and body.startswith(head) and body.endswith(tail)
    if len(outside) != 2 or not whole or len(MARKER.findall(new)) > 1:
        raise Unusable(f"Keep every EVOLVE-BLOCK marker of {path}, and all text outside them.")
    inside = body[len(head) : len(body) - len(tail)]
    kept = MARKER.search(new)
    edge = len(head) if kept and kept[1] == "START" else len(head) + len(inside)
    if kept and kept.start() != edge:
        raise Unusable(f"An EVOLVE-BLOCK marker of {path} is missing, and the other has moved.")
    if inside and not inside.endswith("\n"):  # the end marker must begin a line
        if tail:
            raise Unusable(f"In {path}, the line after the lost EVOLVE-BLOCK marker has changed.")
        return f"{inside}\n"
    return inside


def _outside(text: str, spans: list[tuple[int, int]]) -> list[str]:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _significant(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
