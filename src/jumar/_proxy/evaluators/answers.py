"""Finding the answer in a reply, whatever a model's house style: a style must not move a rank."""

import re
import textwrap
import unicodedata
from collections.abc import Collection

_LABEL = re.compile(r"\banswer[* ]*:(?:\*\*|\*(?=\s))?", re.IGNORECASE)
_DELIMITER = re.compile(r"\s*(\\[\[\]]|\$\$|```\w*|\*\*)?\s*")
_FOLDED = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2012\u2013\u2212", "''\"\"-----", "\u200b"
)
_WRAPPED = re.compile(r"""(\*|`|"|'|\$)(.+)\1|_([^_]+)_|\\[(\[](.+)\\[)\]]|\((\w)\)|(.+?)[*`]+""")
_DIGITS = r"(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_POWER = r"(?:e|\s*(?:\\times|[x*\u00d7])\s*10\s*\^\s*\{?)([-+]?\d+)\}?"
_SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"trillion": 1e12, "k": 1e3, "M": 1e6, "bn": 1e9, "B": 1e9}
_SCALE = r"[ -]?(?:dozen|hundred|thousand|[mb]illion|trillion)s?\b|(?-i:k|M|bn|B)\b"
_CHOICE = re.compile(r"\(?([a-z])[).:]\W*\w.*")
_ANOTHER_CHOICE = re.compile(r"(?:\bor|\band|[,;/]) ?\(?[a-z]\)")
_NUMBER = re.compile(
    rf"(?<![\w.])(-?)[$€£]?({_DIGITS})(?:{_POWER})?(?:\s*/\s*(\d+))?((?:{_SCALE})*)", re.I | re.A
)
_NOT_ONE_NUMBER = re.compile(r"\d\s*(\^(?!\{?\\circ)|\\sqrt|\\pi|or\s+\W?\d)|\\sqrt")
_FENCE = re.compile(r"(`{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:\1[ \t]*$|\Z)", re.M | re.S)


def final(text: str) -> str:
    """Less any reasoning. Some servers leave out its opening tag; a cut-off one has no end."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def is_labelled(answer: str) -> bool:
    return bool(_LABEL.search(answer)) or "\\boxed" in answer


def words(answer: str) -> str:
    """The stated answer, less case, emphasis, a final stop, and spaces beside signs."""
    plain = _line(answer).casefold().removesuffix(".")
    while wrapped := _WRAPPED.fullmatch(plain):
        plain = wrapped[wrapped.lastindex or 0].strip().removesuffix(".")
    return re.sub(r" ?([^\w ]) ?", r"\1", plain)


def choice(answer: str) -> str | None:
    """The letter of an answer such as `B) Paris`, unless it also offers another."""
    line = _line(answer).casefold().strip("*`_ ")
    found = _CHOICE.fullmatch(line)
    abbreviation = re.match(r"[a-z]\.[a-z]", line)
    return found[1] if found and not (abbreviation or _ANOTHER_CHOICE.search(line)) else None


def number(answer: str) -> float | None:
    """The first after a label; with none, the last of the reply. None if it hedges."""
    line = _line(answer)
    line = re.sub(r"(?<=\S) +\((?=.*\)\W*$).*", "", line).rpartition("=")[2]  # less a remark
    if not (found := _NUMBER.findall(line)) or _NOT_ONE_NUMBER.search(_NUMBER.sub("0", line)):
        return None
    sign, digits, power, below, scales = found[0 if is_labelled(answer) else -1]
    value = float(f"{sign}{re.sub('[, ]', '', digits)}e{power or 0}")
    for word in re.findall(r"\w+", scales):
        value *= _SCALES.get(word) or _SCALES[word.lower().removesuffix("s")]
    return value / float(below) if below and float(below) else value


def code(answer: str, wanted: Collection[str]) -> str:
    """The last block that defines a `wanted` name: later ones only use it, or test it."""
    blocks = [
        textwrap.dedent(text)
        for _, language, text in _FENCE.findall(answer)
        if language.lower() in ("", "py", "python", "python3")
    ]
    return ([block for block in blocks if defined(block) & {*wanted}] or blocks or [answer])[-1]


def defined(source: str) -> set[str]:
    return {
        a or b for a, b in re.findall(r"(?m)^(?:(?:async def|def|class) (\w+)|(\w+) =)", source)
    }


def _line(answer: str) -> str:
    """The first line with content after the last label; with no label, the last line."""
    *before, rest = _LABEL.split(answer)
    lines = [line for line in rest.split("\n") if not _DELIMITER.fullmatch(line)] or [""]
    line = unicodedata.normalize("NFKC", lines[0 if before else -1]).translate(_FOLDED)
    line = re.sub(r"\{,\}|(?<=\d)\\,(?=\d{3})", ",", line).replace("\\$", "$").replace("\\%", "%")
    line = re.sub(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", line)
    line = re.sub(r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]*)\}", r"\1", line)
    boxed = re.findall(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", line)
    return " ".join((boxed or [line])[-1].split())
