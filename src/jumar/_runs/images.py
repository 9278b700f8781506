"""The image that a task's `container` names or describes."""

import json
import shutil
import tempfile
from pathlib import Path, PurePosixPath

from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import digest
from jumar._project.config import FILE_NAME
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash, is_executable
from jumar._sandbox.container.engine import Engine

_FILE_NAMES = ("dockerfile", "containerfile")


def image_of(snapshot: Snapshot) -> str:
    """Its digest; empty if the task has no container. It is built or pulled if need be."""
    if not (name := snapshot.config.container):
        return ""
    engine = Engine.find()
    if (snapshot.folder / name).is_file():
        name = _built(engine, snapshot, PurePosixPath(name))
    elif any(word in PurePosixPath(name).name.lower() for word in _FILE_NAMES):
        raise InputError(f"`container` names {name}, which is not among the task's files.")
    elif not engine.image_id(name):
        engine.pull(name)
    if not (found := engine.image_id(name)):
        raise InputError(f"{engine.program} does not find the image {name}.")
    return found


def _built(engine: Engine, snapshot: Snapshot, file: PurePosixPath) -> str:
    context = _context(snapshot, file)
    marks = {path: (file_hash(source), is_executable(source)) for path, source in context.items()}
    tag = f"localhost/jumar:{digest(json.dumps([file.name, marks], sort_keys=True))[:24]}"
    if not engine.image_id(tag):
        with tempfile.TemporaryDirectory(prefix="jumar-image-") as place:
            for path, source in context.items():
                (target := Path(place, path)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)
            engine.build(Path(place, file.name), tag)
    return tag


def _context(snapshot: Snapshot, file: PurePosixPath) -> dict[str, Path]:
    """What the build may copy from the file's folder. Hidden and sealed files must never be in an
    image, and large ones are left out unless the file names them."""
    text = (snapshot.folder / file).read_text("utf-8", "replace")
    found = {file.name: snapshot.folder / file}
    copies = any(word in text.upper() for word in ("COPY", "ADD", "--MOUNT"))
    for entry in snapshot.layout.entries if copies else ():
        path = PurePosixPath(entry.path)
        if entry.role not in ("frozen", "editable") or not path.is_relative_to(file.parent):
            continue
        inner, source = path.relative_to(file.parent), snapshot.source(entry)
        if entry.kind == "copy" and entry.path != FILE_NAME:
            found[str(inner)] = source
        elif entry.kind == "link" and inner.parts and inner.parts[0] in text:
            files = [source] if source.is_file() else sorted(source.rglob("*"))
            plain = (one for one in files if one.is_file() and not one.is_symlink())
            found |= {str(inner / one.relative_to(source)): one for one in plain}
    return found
