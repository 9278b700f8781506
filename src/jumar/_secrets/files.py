"""Which files hold credentials, by their names and by their content."""

import fnmatch
import os
import re
import stat
import tomllib
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from jumar._kernel.errors import InputError
from jumar._kernel.task import Files
from jumar._secrets import text as secrets
from jumar._secrets.commands import secrets_in_table

Kind = Literal["credential", "settings", "source"]
"""A `credential` is there for its keys. `settings` and `source` hold a key among other things."""

MASK = "blanked-by-jumar"
"""Stands for a key in a file's copy. It is plain text in any syntax."""
STORES = (".git", ".hg", ".svn", ".jumar", ".ipynb_checkpoints")
"""They hold other versions of the files."""

_NAMES = """
    .env .env.* *.env .envrc .netrc _netrc .pypirc .npmrc .yarnrc.yml .git-credentials .pgpass
    .my.cnf .htpasswd .s3cfg .boto .dockercfg .databrickscfg .cdsapirc .vault-token .comet.config
    .aws .ssh .gnupg .azure .kube .kaggle .secrets .secret .*_history .modal.toml rclone.conf
    kaggle.json kubeconfig auth.json token token.json token.pickle .token stored_tokens
    id_rsa id_dsa id_ecdsa id_ed25519 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.keytab
    *.tfstate *.tfstate.backup client_secret*.json service[-_]account*.json
    *accesskeys.csv rootkey.csv
"""
_BY_NAME = re.compile(
    "|".join(map(fnmatch.translate, _NAMES.split()))
    + r"|(?:.*[._-])?(?:secrets?|credentials?|passwords?|api[_-]?keys?)(?:\.(?:local|dev|prod))?"
    r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|properties|tfvars|xml))?(?:\.bak|~)?\Z",
    re.IGNORECASE,
)
_FOLDERS = (".aws", ".ssh", ".gnupg", ".azure", ".kube", ".kaggle", ".secrets", ".env")
_SCRIPTS = {"sh", "bash", "zsh", "mk", "makefile", "dockerfile", "sbatch", "slurm"}
_CODE = {
    *("py", "ipynb", "c", "cc", "cpp", "cu", "h", "hpp", "rs", "go", "js", "mjs", "ts", "java"),
    *("kt", "scala", "jl", "r", "rb", "lua", "pl", "php"),
}
_SETTINGS = {
    *("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "config", "properties", "xml", "tfvars"),
    *("", "txt", "md", "rst", "log", "csv", "bak", "old", "orig", "local"),
    *("pem", "key", "p8", "asc", "token", "secret"),
}
_LARGEST_CODE, _LARGEST_SETTINGS, _LARGEST_TABLE = 1 << 20, 128 << 10, 1 << 10
_MOST_NAMED_KEYS = 20
_MOST_SIBLINGS, _MOST_READ, _MOST_LISTED = 200, 2000, 500_000


def is_private(name: str) -> bool:
    """Whether its name alone keeps a file from trials."""
    return name in STORES or bool(_BY_NAME.match(name))


def is_private_folder(name: str) -> bool:
    return name in _FOLDERS


def classify(file: Path, *, read: bool = True) -> Kind | None:
    """A link is judged by both of its names. Without `read`, only `.pem` files are opened."""
    real = Path(os.path.realpath(file)) if file.is_symlink() else file
    if real != file and any(map(is_private_folder, real.parts)):
        return "credential"
    ending = _ending(real.name)
    if _BY_NAME.match(file.name) or _BY_NAME.match(real.name):
        with suppress(OSError):
            if real.stat().st_size <= _LARGEST_CODE and ending not in _CODE | _SCRIPTS:
                return "credential"
    if not (read or ending == "pem") or not (text := _text(real)):
        return None
    program = ending in _CODE | _SCRIPTS or text.startswith("#!")
    if not program and secrets.has_private_key(text) and len(text) <= _LARGEST_SETTINGS:
        return "credential"
    if ending == "pem":
        return (
            None if re.search("BEGIN [A-Z0-9 ]*(CERTIFICATE|PUBLIC|PARAM)", text) else "credential"
        )
    if re.search(r"(?i)(key|token)(\.txt)?$", file.name) and _is_one_key(text):
        return "credential"
    if not (spans := keys_in_file(real.name, text)):
        return None
    if program:
        return "source"
    return "credential" if 3 * sum(end - at for at, end in spans) > len(text) else "settings"


def keys_in_file(name: str, text: str) -> list[secrets.Span]:
    named = list(secrets.keys_by_name(text, quoted=_ending(name) in _CODE))
    spans = [*secrets.keys_by_form(text), *named * (len(named) <= _MOST_NAMED_KEYS)]  # else data
    if name.endswith(".toml"):
        with suppress(tomllib.TOMLDecodeError):  # a task's commands
            for value in secrets_in_table(tomllib.loads(text.removeprefix("\ufeff"))):
                spans += [found.span() for found in re.finditer(re.escape(value), text)]
    elif _ending(name) in _SCRIPTS:
        for value in secrets_in_table(text.splitlines()):
            spans += [found.span() for found in re.finditer(re.escape(value), text)]
    return secrets.merged(spans)


def blanked_source(path: str, text: str, known: secrets.Secrets) -> str:
    return known.blank_code(secrets.replaced(text, keys_in_file(os.path.basename(path), text)))


def refuse_keys(files: Files, known: secrets.Secrets) -> None:
    """An editable file goes to the model whole, and a blank in it would be applied."""
    for path, text in files.items():
        if (blanked := blanked_source(path, text, known)) != text:
            pairs = enumerate(zip(text.split("\n"), blanked.split("\n"), strict=False), 1)
            line = next((number for number, (was, now) in pairs if was != now), 1)
            raise InputError(
                f"{path}, line {line}, holds a key or a password, and editable files are sent to "
                'the model and stored. Read it from a variable instead, with env = ["NAME"]; or '
                "move it to a file that is not editable."
            )


def masked(file: Path) -> bytes:
    """The file, byte for byte, but for its keys."""
    text = file.read_bytes().decode(errors="surrogateescape")
    without = secrets.replaced(text, keys_in_file(file.name, text), MASK)
    return without.encode(errors="surrogateescape")


def values_in(path: Path) -> Iterator[str]:
    """What to blank if a command can read this file, or this folder of credentials."""
    for file in sorted(path.rglob("*"))[:_MOST_SIBLINGS] if path.is_dir() else [path]:
        text = _text(file, _LARGEST_CODE)
        yield from (text[start:end] for start, end in keys_in_file(file.name, text))
        if path.is_dir() or classify(file) == "credential":
            for line in text.splitlines():
                yield from _values(line)


def credentials_below(folder: Path, depth: int = 100) -> Iterator[tuple[Path, Kind]]:
    """Nearest first, following no link to a folder. The stores of versions count as credentials."""
    waiting, listed, sampler = deque([(folder, 0)]), 0, Sampler()
    while waiting and listed < _MOST_LISTED:
        place, level = waiting.popleft()
        with suppress(OSError), os.scandir(place) as listing:
            children = list(listing)
            listed += len(children)
            suspects = sampler.suspects(os.path.relpath(place, folder), children)
            for child in children:
                if child.name in STORES or (is_private_folder(child.name) and child.is_dir()):
                    yield Path(child), "credential"
                elif child.is_dir(follow_symlinks=False):
                    waiting += [(Path(child), level + 1)] * (level < depth)
                elif child.name in suspects and (
                    kind := classify(Path(child), read=suspects[child.name])
                ):
                    yield Path(child), kind


class Sampler:
    """Spares a walk from opening a data set: hundreds of like files are judged by name alone."""

    def __init__(self) -> None:
        self._read: Counter[tuple[str, str]] = Counter()

    def suspects(self, folder: str, children: Sequence[os.DirEntry[str]]) -> dict[str, bool]:
        """The names that `classify` should see, and whether it may read each."""
        endings = {child.name: _ending(child.name) for child in children}
        siblings, top, found = Counter(endings.values()), folder.partition("/")[0], {}
        for child in children:
            ending = endings[child.name]
            few = siblings[ending] <= _MOST_SIBLINGS and self._read[top, ending] < _MOST_READ
            if ending in _CODE or ending in _SCRIPTS or (few and ending in _SETTINGS):
                self._read[top, ending] += 1
                found[child.name] = True
            elif ending == "pem" or _may_be_named(child.name) or child.is_symlink():
                found[child.name] = few
        return found


def _may_be_named(name: str) -> bool:
    return _ending(name) not in ("jpg", "jpeg", "png", "npy", "wav") and bool(_BY_NAME.match(name))


def _ending(name: str) -> str:
    stem, _, ending = name.lower().rpartition(".")
    return ending if stem or ending in ("makefile", "dockerfile") else ""


def _text(file: Path, most: int | None = None) -> str:
    """Empty unless it is a small text file, of a type that may hold a key."""
    ending = _ending(file.name)
    if most is None and ending in _CODE | _SCRIPTS | {"pem"}:
        most = _LARGEST_CODE
    elif most is None:
        most = _LARGEST_TABLE if ending == "csv" else _LARGEST_SETTINGS * (ending in _SETTINGS)
    with suppress(OSError):
        about = file.stat()
        if stat.S_ISREG(about.st_mode) and about.st_size <= most:
            data = file.read_bytes()
            return "" if b"\0" in data else data.decode(errors="surrogateescape")
    return ""


def _is_one_key(text: str) -> bool:
    return len(text.split()) == 1 and secrets.holds_secret("", text.strip())


def _values(line: str) -> Iterator[str]:
    """Of one line of a credential file, whatever its syntax."""
    pairs = re.findall(r"""([\w.-]{1,80})["']?\s*[:=]\s*(?:"([^"]*)"|'([^']*)'|([^\n]*))""", line)
    pairs += re.findall(r"\b(password) +()()(\S+)", line)
    for name, *forms in pairs:
        value = "".join(forms).strip()
        if secrets.is_secret(name, value) or (len(value) >= 8 and re.search("[A-Za-z]", value)):
            yield value
    yield from (word for word in re.findall(r"[\w+/.=-]{16,}", line) if _is_one_key(word))
    if not pairs and len(line.split()) == 1 and len(line.strip()) >= 8 and line[0] not in "[#":
        yield line
