"""Refusing a placeholder, such as `# ... rest unchanged ...`, that stands where lines were.

A line is suspect by its shape or its words, and is refused only if lines of the parent are gone.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.operations import Unusable

_LONGEST = 200
_DOTS = r"(?:\.\.\.+|…+|⋮|\. \. \.)"
_STUB = rf"(?:pass|{_DOTS}|return None|raise NotImplementedError(?:\(.*\))?|todo!\(\))[;,]?"
_MARK = (
    r"(?:#+(?!include|define|if|else|endif|pragma|undef|[!\[])|//+|\{?/\*+|<!--|--\s|%+\s|;+\s|\{#)"
)
_CODE_NOTE = re.compile(
    rf"(?P<stub>{_STUB})?\s*(?:(?:{_MARK}|\"\"\"(?=.+\"\"\")|'''(?=.+''')|(?<=\.\.\.)\s|\(\*)(?P<note>.*))?"
)
_BRACKETED = re.compile(
    rf"[#>*_\s-]*(?P<note>\[[^\]]+\]|\([^)]+\)|<!--.*|\{{#.*|<.* .*>|{_DOTS}.*)[*_]*"
)
_INLINE = re.compile(
    rf"(?P<head>.*\S)(?:(?<=[:=])\s*{_STUB}|\s*\{{\s*(?:{_DOTS}|/\*.*\*/)\s*\}}[;,]?"
    rf"|(?<==)\s*[\[{{(](?:.*,)?\s*{_DOTS}\s*[\]}})][;,]?)(?:\s*{_MARK}.*)?"
)
_TRAILING = re.compile(rf"\s(?:#|//|/\*) ?{_DOTS}[^\"']*$")
_SAYS_KEPT = re.compile(
    r"\b(?:un(?:changed|modified|touched)|(?:as|like) (?:before|above|previously|is|it was|in the)"
    r"|(?:stays?|remains?|are|is) (?:the )?same|same (?:as|code|body)|no (?:other )?changes?"
    r"|rest of|remaining|existing|previous|original|omitted|elided|snip|truncated|brevity"
    r"|everything else|others|other (?:functions|methods|code|imports)|goes here|and so on"
    r"|etc)\b"
    r"|不变|省略|其余",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"\b(?:the|of|all|and|for|to|in|is|are|as|keep|kept|here|below|above|rest|same|remains?|stays?"
    r"|code|file|class|functions?|methods?|imports?|implementation|logic|body|lines|prompt|text"
    r"|content|sections?|instructions|rules|script|program|config|settings|helpers?|version)\b",
    re.IGNORECASE,
)
_SAYS_REMOVED = re.compile(
    r"\b(?:remov|delet|dropp|disabl|skip|inlin|unus|unneed|unnec|no longer|not needed|no need"
    r"|no-?op|nothing|intentional|moved|replaced)",
    re.IGNORECASE,
)
_DEFINES = re.compile(r"\b(?:def|class|function|fn|func)\s+(\w+)")


@dataclass(frozen=True)
class _Gap:
    """New lines between two that the parent has too, and what the parent had there."""

    numbers: range
    lost: list[str]
    added: int

    @cached_property
    def loses_definition(self) -> bool:
        return any(map(_DEFINES.match, self.lost))

    @cached_property
    def loses_return(self) -> bool:
        return any(line.startswith("return ") for line in self.lost)


def refuse_abbreviation(path: str, old: str, new: str, *, whole: bool) -> None:
    """`whole`: the reply gave all of `new`, and so never quoted the lines that are gone."""
    prose = language_of(path) == "prose"
    was, lines = [line.strip() for line in old.split("\n")], new.split("\n")
    now = [line.strip() for line in lines]
    before, after = Counter(was), Counter(now)
    notes = {
        line: note
        for line, count in after.items()
        if count > before[line] and (note := _note(line, prose=prose)) is not None
    }
    if not notes:
        return
    gone = any(n > after[x] and x and _note(x, prose=prose) is None for x, n in before.items())
    defined = set(_DEFINES.findall(old))
    for gap in _gaps(was, now, before, after, prose=prose):
        for at in gap.numbers:
            if (note := notes.get(now[at])) is None:
                continue
            header = _DEFINES.search(now[at] if _INLINE.fullmatch(now[at]) else now[at - 1][:200])
            if header and header[1] not in defined and not _SAYS_KEPT.search(note):
                continue  # the body of a new protocol or exception
            plain = _SAYS_KEPT.search(note) and re.search(_DOTS, now[at])
            if (plain and (gone or not old)) or (
                gap.lost and _stands_for(gap, lines, at, note, whole=whole, prose=prose)
            ):
                raise Unusable(
                    f"In {path}, `{now[at]}` stands in for lines that are left out, and they would "
                    "be lost. Write every line out, or use SEARCH/REPLACE blocks that cover only "
                    "what changes. To delete lines, leave nothing in their place."
                )


def _note(line: str, *, prose: bool) -> str | None:
    """The words of a line that does nothing, such as a comment or a stub; None for other lines."""
    if not line or len(line) > _LONGEST:
        return None
    if prose:
        if found := _BRACKETED.fullmatch(line):
            return found["note"]
        comment = line.startswith(("#", "//")) and re.search(_DOTS, line)
        return line if comment or _only_says_kept(line) else None
    if found := _CODE_NOTE.fullmatch(line):
        return found["note"] or ""
    if line.startswith('"..."'):
        return ""
    if (end := _TRAILING.search(line)) and _SAYS_KEPT.search(end[0]):
        return end[0]
    if line[0] in "[(<" and _SAYS_KEPT.search(line) and not re.search(r"[\"',=_]", line):
        return line if _BRACKETED.fullmatch(line) and " for " not in line else None
    if ("..." in line or "…" in line or "/*" in line or "pass" in line) and (
        found := _INLINE.fullmatch(line)
    ):
        return line[found.end("head") :]
    return None


def _only_says_kept(note: str) -> bool:
    rest = _FILLER.sub("", _SAYS_KEPT.sub("", note))
    return bool(_SAYS_KEPT.search(note)) and not re.search(r"\w", rest)


def _stands_for(
    gap: _Gap, lines: list[str], at: int, note: str, *, whole: bool, prose: bool
) -> bool:
    line, shrinks = lines[at].strip(), len(gap.lost) > gap.added
    alone = _describes_nothing(lines, at, gap)
    if _only_says_kept(note):
        label = line[0] in "#/" and _DEFINES.search("".join(lines[at + 1 : at + 2])[:_LONGEST])
        if label and gap.added and not gap.loses_definition:
            return False  # it says that the function below is unchanged
        return shrinks or alone
    words = re.sub(r"pass|[\W_]", "", note)
    if re.search(_DOTS, line) and (not words or re.match(rf"\W*{_DOTS}", note) or line[0] in ".…"):
        at_edge = not "".join(lines[at + 1 : min(gap.numbers.stop, at + 9)]).strip()
        return (at_edge or not gap.added) if prose else (shrinks or alone)
    if _SAYS_REMOVED.search(note) and not _SAYS_KEPT.search(note) and "brevity" not in note:
        return False
    if alone and shrinks and (_SAYS_KEPT.search(note) or re.search(rf"{_DOTS}|^ *<.*> *$", note)):
        return True
    if gap.added > 1 or not alone or note.strip() in gap.lost[:1000]:  # or commented out
        return False
    near = lines[max(at - 1, 0) : at + 2]
    if not prose and any(re.match(rf"\s*{_STUB}(?!\w)|.*: pass\b", x[:_LONGEST]) for x in near):
        return (bool(words) and whole and len(gap.lost) > 1) or (gap.loses_return and shrinks)
    ends_block = not "".join(lines[at + 1 : at + 2]).strip(" \t})];")
    large = gap.loses_definition or (whole and len(gap.lost) >= 3)
    only_body = not prose and lines[at - 1].rstrip().endswith((":", "{"))
    nested = lines[at][0].isspace() or bool("".join(lines[at + 1 : at + 2]).strip())
    replaced = len(gap.lost) > 3 * gap.added if nested else not gap.added
    return bool(words) and ends_block and (large or only_body) and replaced


def _describes_nothing(lines: list[str], at: int, gap: _Gap) -> bool:
    """Whether no new code follows directly, of which the line could be an ordinary comment."""
    if not re.match(rf"\s*(?:{_MARK}|\"\"\"|''')", lines[at]):
        return True
    depth = len(lines[at]) - len(lines[at].lstrip())
    for line in lines[at + 1 : min(gap.numbers.stop, at + 20)]:
        if not line.strip(" \t})];") or len(line) - len(line.lstrip()) < depth:
            return True
        if _note(line.strip(), prose=False) is None:
            return False
    return True


def _gaps(
    was: list[str], now: list[str], before: Counter[str], after: Counter[str], *, prose: bool
) -> Iterator[_Gap]:
    def shared(line: str) -> bool:
        return bool(line) and before[line] == after[line] == 1

    def code(lines: list[str]) -> Counter[str]:
        return Counter(x for x in lines if x and _note(x, prose=prose) is None)

    following: dict[str, list[str]] = {"": []}
    last = ""
    for line in was:
        if shared(line):
            following[last := line] = []
        else:
            following[last].append(line)
    start, last = 0, ""
    for end in [*(at for at, line in enumerate(now) if shared(line)), len(now)]:
        if end > start:
            old, new = code(following[last]), code(now[start:end])
            lost = [line for line in (old - new).elements() if before[line] > after[line]]
            yield _Gap(range(start, end), lost, (new - old).total())
        start, last = end + 1, now[end] if end < len(now) else ""
