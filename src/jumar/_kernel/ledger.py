"""The SQLite file of one run: records that are only ever appended, and texts by hash."""

import hashlib
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.records import Hash, Record

FORMAT = 1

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
        self._path = path
        self._lock = threading.Lock()
        with self._guard():
            self._db = sqlite3.connect(
                path or ":memory:", isolation_level=None, check_same_thread=False, timeout=30
            )
            self._db.execute("PRAGMA synchronous = NORMAL")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(_SCHEMA)
        if version > FORMAT:
            self.close()
            raise InputError(
                f"{path} has format {version}, and this Jumar reads up to {FORMAT}. Upgrade Jumar."
            )

    def append(self, record: Record, elapsed: float) -> None:
        kind = type(record).__name__
        row = (time.time(), elapsed, kind, _KINDS[kind].dump_json(record).decode())
        with self._guard():
            self._db.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?)", row)

    def read(self) -> Iterator[tuple[Record, float]]:
        """Each record, with the elapsed seconds at which it was written."""
        with self._guard():
            query = "SELECT kind, data, elapsed FROM records ORDER BY id"
            rows = self._db.execute(query).fetchall()
        for kind, data, elapsed in rows:
            if kind not in _KINDS:
                raise InputError(f"{self._path} was written by a later Jumar. Upgrade Jumar.")
            yield _KINDS[kind].validate_json(data), elapsed

    def put(self, text: str) -> Hash:
        row = (digest(text), zlib.compress(text.encode(), 1))
        with self._guard():
            self._db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", row)
        return row[0]

    def get(self, key: Hash) -> str:
        with self._guard():
            (packed,) = self._db.execute("SELECT zlib FROM texts WHERE hash = ?", (key,)).fetchone()
        return zlib.decompress(packed).decode()

    def close(self) -> None:
        with self._guard():
            self._db.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise JumarError(f"Cannot use the ledger {self._path}: {error}.") from error
