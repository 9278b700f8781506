"""The SQLite file of one run: records that are only ever appended, and texts by hash."""

import hashlib
import os
import shutil
import sqlite3
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, get_args

from pydantic import TypeAdapter, ValidationError

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.ledger.migration import migrate
from jumar._kernel.ledger.records import Hash, Record

FORMAT = 2
RESERVE_BYTES = 4 << 20

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,       -- Unix time
    elapsed REAL NOT NULL,  -- seconds of the run's time budget used so far
    kind TEXT NOT NULL,
    data TEXT NOT NULL      -- JSON
);
CREATE TABLE texts (hash TEXT PRIMARY KEY, zlib BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_KINDS: dict[str, TypeAdapter[Any]] = {k.__name__: TypeAdapter(k) for k in get_args(Record)}


def digest(text: str) -> Hash:
    return hashlib.sha256(text.encode()).hexdigest()


class Ledger:
    """Every write is committed before it returns, so killing the process loses nothing."""

    def __init__(self, path: Path | None = None) -> None:
        """Open or create the ledger at `path`; with no path, one in memory."""
        new = path is None or not path.exists()
        writable = not path or new or _writable(path)
        self._path = path
        self._lock = threading.Lock()
        self._reserve: IO[bytes] | None = None
        with self._guard():
            self._db = _read_only(path) if path and not writable else _connect(path)
            self._db.execute("PRAGMA synchronous = NORMAL")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if new:
                self._db.executescript(_SCHEMA)
            elif 0 < version < FORMAT:
                self._migrate()
            if not writable:
                self._db.execute("PRAGMA query_only = ON")
        if version > FORMAT:
            self.close()
            raise InputError(
                f"{path} has format {version}, and this Jumar reads up to {FORMAT}. Upgrade Jumar."
            )

    def _migrate(self) -> None:
        try:
            migrate(self._db)
        except (ValueError, KeyError, TypeError, zlib.error):
            raise JumarError(f"The ledger {self._path} has a damaged record.") from None

    def append(self, record: Record, elapsed: float) -> None:
        kind = type(record).__name__
        row = (time.time(), elapsed, kind, _KINDS[kind].dump_json(record).decode())
        self._write("INSERT INTO records VALUES (NULL, ?, ?, ?, ?)", row)

    def read(self) -> Iterator[tuple[Record, float]]:
        """Each record, with the elapsed seconds at which it was written."""
        with self._guard():
            query = "SELECT kind, data, elapsed FROM records ORDER BY id"
            rows = self._db.execute(query).fetchall()
        for kind, data, elapsed in rows:
            if kind not in _KINDS:
                raise InputError(f"{self._path} was written by a later Jumar. Upgrade Jumar.")
            try:
                record = _KINDS[kind].validate_json(data)
            except ValidationError:
                raise JumarError(f"The ledger {self._path} has a damaged record.") from None
            yield record, elapsed

    @property
    def length(self) -> int:
        with self._guard():
            return int(self._db.execute("SELECT count(*) FROM records").fetchone()[0])

    def put(self, text: str) -> Hash:
        row = (digest(text), zlib.compress(text.encode(), 1))
        self._write("INSERT OR IGNORE INTO texts VALUES (?, ?)", row)
        return row[0]

    def get(self, key: Hash) -> str:
        with self._guard():
            row = self._db.execute("SELECT zlib FROM texts WHERE hash = ?", (key,)).fetchone()
        try:
            return zlib.decompress(row[0] if row else b"").decode()
        except zlib.error:
            raise JumarError(f"The ledger {self._path} has a damaged text.") from None

    def require_room(self) -> None:
        """Set disk space aside, so that work begun now can be recorded even if the disk fills."""
        if self._path is None or self._reserve:
            return
        with self._lock:
            try:
                self._reserve = self._reserve or _set_aside(self._path.parent)
            except OSError as error:
                raise JumarError(
                    f"The ledger {self._path} needs {RESERVE_BYTES >> 20} MB free on its disk: "
                    f"{error.strerror}."
                ) from error

    def consolidate(self) -> None:
        """Move all into the main file. `close` does so too, but is silent if the disk is full."""
        with self._guard():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._guard():
            self._release()
            self._db.close()

    def _write(self, statement: str, row: tuple[object, ...]) -> None:
        with self._guard():
            try:
                self._db.execute(statement, row)
            except sqlite3.Error as error:
                if not (self._reserve and _may_be_full(error)):
                    raise
                self._release()
                self._db.execute(statement, row)

    def _release(self) -> None:
        if self._reserve:
            self._reserve.close()
            self._reserve = None

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            hint = " Check that its disk has room." if _may_be_full(error) else ""
            raise JumarError(f"Cannot use the ledger {self._path}: {error}.{hint}") from error


def _connect(path: Path | None) -> sqlite3.Connection:
    place = path or ":memory:"
    return sqlite3.connect(place, isolation_level=None, check_same_thread=False, timeout=30)


def _writable(path: Path) -> bool:
    return all(os.access(place, os.W_OK) for place in (path, path.parent))


def _read_only(path: Path) -> sqlite3.Connection:
    """SQLite must write beside a file to read its log. So this reads a copy, and keeps that."""
    with tempfile.TemporaryDirectory() as folder:
        for file in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
            shutil.copyfile(file, Path(folder, file.name))
        with closing(_connect(Path(folder, path.name))) as copy:
            copy.backup(memory := _connect(None))
    return memory


def _may_be_full(error: sqlite3.Error) -> bool:
    """SQLite reports a quota, or no room for its side files, as an I/O error."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _set_aside(folder: Path) -> IO[bytes]:
    """A file with no name, so that a kill cannot leave it behind."""
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - it is held until it is needed
    try:
        file.write(os.urandom(RESERVE_BYTES))  # a file system may store zeros in no space
        file.flush()
    except OSError:
        with suppress(OSError):
            file.close()
        raise
    return file
