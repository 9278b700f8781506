"""Which file a reply means."""

import re
from collections.abc import Collection

_LONGEST = 1000
_LABEL = re.compile(
    r"^(?:\d+\.\s+)?[*`]*(?:(?:new |updated )?(?:file ?(?:name|path)?|path)\**\s*:)?[\s*`]*", re.I
)
_TAG = re.compile(r"<(?:file_?)?path>([^<]+)</|<\w+ (?:path|file|name)=\"([^\"]+\.\w+)\"")
_FILE_NAME = re.compile(r"[\w./\\~-]*\w\.[A-Za-z]\w{0,9}")


def resolve(name: str, paths: Collection[str]) -> str:
    """The known path that `name` stands for, with folders left out or a root made up."""
    if name in paths:
        return name
    name = name.strip().replace("\\", "/").removeprefix("./")
    if name in paths:
        return name
    if name.startswith("/"):
        return max((path for path in paths if name.endswith(f"/{path}")), key=len, default=name)
    endings = [path for path in paths if path.endswith(f"/{name}")]
    return endings[0] if len(endings) == 1 else name


def heading(line: str, paths: Collection[str]) -> str | None:
    """The file, editable or not, whose path is all that the line says."""
    if line.strip() in paths:
        return line.strip()
    if len(line) > _LONGEST:
        return None
    if tag := _TAG.search(line):
        return resolve(tag[1] or tag[2], paths)
    name = _LABEL.sub("", line.strip().lstrip("#*`>- \"'")).rstrip("*`: \"'")
    name = re.sub(r"[*`]* \([\w ]+\)$", "", name)
    if name in paths or _FILE_NAME.fullmatch(name):
        return resolve(name, paths)
    return name[2:] if name.startswith("./") and name[2:] in paths else None


def mention(line: str, paths: Collection[str]) -> str | None:
    """The one known file that a sentence names."""
    line = line[-_LONGEST:]
    found = [
        path
        for path in paths
        if path in line and re.search(rf"(?<![\w./-]){re.escape(path)}(?![\w/-])", line)
    ]
    return found[0] if len(found) == 1 else None
