"""What is secret in a text, and blanking it. `_project/credentials.py` applies this to files."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

BLANK = "[key]"
Span = tuple[int, int]

_FORMATS = re.compile(
    r"""(?<![A-Za-z0-9])(?:
      sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20,} | sk-[A-Za-z0-9]{20,}
    | (?:hf|api_org|gsk|r8|npm|gh[pousr]|[sr]k_live|[sr]k_test|whsec)_[A-Za-z0-9]{24,}
    | (?:github_pat|wandb_v1|lsv2_pt|lsv2_sk|tgp_v1|dop_v1|KGAT)_[\w-]{30,}
    | (?:glpat|xox[abeprs]|xapp|xai|pplx|nvapi|GOCSPX)-(?=[\w-]{0,80}\w{16})[\w-]{20,}
    | pypi-AgE[\w-]{40,} | dapi[a-f0-9]{32} | ya29\.[\w-]{30,} | SG\.[\w-]{22}\.[\w-]{43}
    | (?<![+/])(?:A[KS]IA[A-Z0-9]{16} | AIza[\w-]{35})(?![\w+/-])
    | (?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}
    | hooks\.slack\.com/services/[\w/]{30,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"""(?:[\s"']|\\[rn]){1,200}((?:[A-Za-z0-9+/=:,\s"']|\\[rn/]|-(?!----)){16,20000})"""
)
_URL_PASSWORD = re.compile(r"://[\w.%+~-]{0,200}:([^\s/'\"]{1,500})@[\w.\[-]")
_URL_TOKEN = re.compile(r"://([\w-]{20,500}):?@[\w.\[-]")
_HEADER = re.compile(r"(?:Bearer|Basic|Token) ([\w.~+/=-]{12,})")
_LAST_WORD = re.compile(r"key|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth|_pat|sig")
_ASSIGNED = re.compile(
    r"""["']?\]?(?:[ \t]{0,40}(?::[ \t]?str[ \t]?=|:=|=>|[:=])|(?<=["']),(?:\s?default=)?)"""
    r"""[ \t]{0,40}(?:[br]?"([^"\s]{8,2000}+)"|[br]?'([^'\s]{8,2000}+)'"""
    r"""|([^\s"'&;,(){}\[\]<>\\]{8,2000}+)(?![^\s"'&;,}\\]))"""
)
_SECRET_NAME = re.compile(
    r"(?:password|passwd|passphrase|secret|credentials?|apikey|authtoken|(?<![a-z])(?:token|pass|pw"
    r"|(?<=_)pwd|(?<=_)pat|auth|(?:api|access|secret|private|account|license|master)_key))(?:_?\d+)?$"
)
_NOT_SECRET_NAME = re.compile(
    r"(?:^|_)(?:pad|eos|bos|unk|sep|cls|mask|start|end|stop|special|image|max|min|num|n|per|no|use"
    r"|first|last|next|forward|backward|single)_(?:\w+_)?(?:token|pass|auth)$"
)
_PLACEHOLDER = re.compile(
    r"(?i:pass(?:word|wd)?|pwd|secret|token|none|null|true|false|empty|changeme|your[\w-]*)"
    r"|[A-Z]+(?:_[A-Z0-9]+)+|[$<{%\[].*|.*(?:\.\.\.|\$\{|\{\w*\}|(?i:x{6}|\*{3})).*",
    re.DOTALL,
)
_FILE = re.compile(r"(?:~|\.{1,2})?/[\w.-]+/[\w./-]*|[\w./-]+\.(?:json|txt|pem|ya?ml|toml|key|py)")
_GAP = re.compile(r"(\n\[\.\.\. [\d,]+ bytes left out \.\.\.\]\n)")
_SHORTEST, _SHORTEST_UNNAMED, _UNMISTAKABLE = 4, 8, 12


def is_secret(name: str, value: str) -> bool:
    """Whether a variable or a flag with this name and value holds a secret, as a whole."""
    if len(value) < _SHORTEST or _PLACEHOLDER.fullmatch(value) or _FILE.fullmatch(value):
        return False
    return names_secret(name) or (may_name_secret(name) and _random(value))


def names_secret(name: str) -> bool:
    """`DB_PASS`, `--api-key` and `authToken` do; `MAX_TOKENS`, `pad_token` and `SORT_KEY` don't."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower().strip("_")
    return bool(_SECRET_NAME.search(words)) and not _NOT_SECRET_NAME.search(words)


def may_name_secret(name: str) -> bool:
    return names_secret(name) or name.lower().endswith(("key", "sig"))


def holds_secret(name: str, value: str) -> bool:
    """Whether all or part of a variable's value is a secret."""
    keyed = name.upper().endswith("KEY") and _unmistakable(value)
    return keyed or is_secret(name, value) or _random(value) or bool(keys_in(value))


def has_private_key(text: str) -> bool:
    return bool(_PRIVATE_KEY.search(text)) or text.startswith("PuTTY-User-Key-File")


def keys_by_form(text: str) -> Iterator[Span]:
    """Providers' keys, private keys, and passwords in URLs and headers."""
    for found in _FORMATS.finditer(text):
        if not _PLACEHOLDER.fullmatch(found[0]) and not found[0].endswith("EXAMPLE"):
            yield found.span()
    yield from (found.span(1) for found in _PRIVATE_KEY.finditer(text))
    for found in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.fullmatch(found[1]):
            yield found.span(1)
    for pattern in (_URL_TOKEN, _HEADER):
        yield from (found.span(1) for found in pattern.finditer(text) if _mixed(found[1]))


def keys_by_name(text: str, *, quoted: bool = False) -> Iterator[Span]:
    """Values given to a name such as `api_key`. In most code, only a `quoted` one is a value."""
    lower = text.encode("ascii", "replace").decode().lower()  # of the same length
    for word in _LAST_WORD.finditer(lower):
        if not (found := _ASSIGNED.match(text, word.end())) or (quoted and found[3]):
            continue
        name = re.split(r"[^\w-]", text[max(word.start() - 60, 0) : word.end()])[-1]
        value = found[group := found.lastindex or 0]
        if "," in text[word.end() : found.start(group)] and not _random(value):
            continue  # a list of names, and no default
        if name.lower() == "key" and not lower.endswith("login(key", 0, word.end()):
            continue  # as often a hash in a table
        password = re.search("(?i)passw|passph|_pass$", name) and not found[3]
        if is_secret(name, value) and (_mixed(value) or (password and "_" not in value)):
            yield found.span(group)


def keys_in(text: str, *, quoted: bool = False) -> list[Span]:
    return merged([*keys_by_form(text), *keys_by_name(text, quoted=quoted)])


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, and with no overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def replaced(text: str, spans: Iterable[Span], mark: str = BLANK) -> str:
    edges = [0, *(edge for span in merged(spans) for edge in span), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


class Secrets:
    """Values to blank: those that are added, and the keys in Jumar's own environment."""

    def __init__(self, values: Iterable[str] = (), *, spared: Collection[str] = ()) -> None:
        """`spared` are words that must stay readable, such as the metric's name."""
        self._marks: dict[str, str] = {}
        self._keys: frozenset[str] = frozenset()
        self._spared = spared
        own = (value.strip() for name, value in os.environ.items() if is_secret(name, value))
        self.add(value for value in own if _unmistakable(value))
        self.add(values)

    def add(self, values: Iterable[str], mark: str = BLANK, *, sure: bool = True) -> None:
        """Each is also known in the forms that programs print: escaped, encoded, line by line.
        If it is not `sure` that they are secrets, code may hold them."""
        marks: dict[str, str] = {}
        keys: set[str] = set()
        for value in map(str.strip, values):
            if len(value) < _SHORTEST or any(value in word for word in self._spared):
                continue
            data = value.encode(errors="replace")
            forms = {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(data, safe="")}
            forms |= {unquote(value), base64.b64encode(data).decode().rstrip("=")}
            forms |= {line.strip() for line in re.split(r"\n|\\n", value) if len(line) >= 16}
            marks |= dict.fromkeys(filter(None, forms), mark)
            if (sure and _unmistakable(value)) or _random(value):
                keys |= {form for form in forms if len(form) >= _UNMISTAKABLE}
        self._marks, self._keys = marks | self._marks, self._keys | keys

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """Any value may be a secret, whatever its name, but a number, a short word or a path."""
        for name, value in variables.items():
            self.add(value[start:end] for start, end in keys_in(value))
            if holds_secret(name, value):
                self.add([value])
            elif not _is_setting(value):
                self.add([value], f"[${name}]", sure=False)

    def blank(self, text: str) -> str:
        """Without these values, or anything that has a key's form."""
        for value in sorted(self._marks, key=len, reverse=True):
            if value in text:
                text = re.sub(_whole(value), self._marks[value], text)
        parts = _GAP.split(text, 1)
        if len(parts) == 3:  # the cut in a long log may have gone through a value
            text = self._less_half(parts[0], 1) + parts[1] + self._less_half(parts[2], -1)
        return replaced(text, keys_by_form(text))

    def blank_code(self, text: str) -> str:
        """Without the values that no program could hold by chance, so that it still runs."""
        for value in sorted(self._keys, key=len, reverse=True):
            text = text.replace(value, BLANK)
        return text

    def _less_half(self, text: str, way: int) -> str:
        text = text[::way]
        halves = (v[::way][:n] for v in self._marks for n in range(_SHORTEST, min(len(v), 500)))
        cut = max((len(half) for half in halves if text.endswith(half)), default=0)
        return (text[:-cut] + BLANK[::way] if cut else text)[::way]


def blank(text: str) -> str:
    """For text that belongs to no task, such as a message."""
    return Secrets().blank(replaced(text, keys_by_name(text)))


def _whole(value: str) -> str:
    """A number or a word is not blanked inside a longer one."""
    if value.isdecimal():
        return rf"(?<!\d)(?<!\d\.){value}(?!\.?\d)"
    if value.isalpha() and len(value) < _SHORTEST_UNNAMED:
        return rf"(?<![A-Za-z]){value}(?![A-Za-z])"
    return re.escape(value)


def _is_setting(value: str) -> bool:
    numbers = re.fullmatch(r"[-+\d.,:eE\s\[\]()]*", value) and not re.search(
        r"(?<![.\d])\d{11}", value
    )
    types = re.fullmatch(r"(?:cuda|b?float|u?int|fp|bf):?\d+", value)
    short = len(value) < _SHORTEST_UNNAMED and not (len(value) > 5 and _mixed(value))
    return bool(numbers or types or short) or os.path.exists(value)


def _unmistakable(value: str) -> bool:
    return len(value) >= _UNMISTAKABLE and (_mixed(value) or not value.isidentifier())


def _mixed(value: str) -> bool:
    """Letters with digits, or of both cases throughout: no word, and no identifier."""
    flips = len(re.findall("[a-z][A-Z]", value))
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) or flips > len(value) / 6


def _random(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{16,}", value)
    return bool(re.fullmatch(r"[\w+/=.-]+", value)) and value[0] != "/" and any(map(_mixed, runs))
