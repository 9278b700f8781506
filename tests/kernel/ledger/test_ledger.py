import sqlite3

import pytest
from support.private.kernel import FORMAT, Ledger, Warned

from jumar import InputError, JumarError


def test_records_and_texts_are_there_after_reopening(tmp_path):
    ledger = Ledger(tmp_path / "l")
    key = ledger.put("héllo")
    ledger.append(Warned(text="'); DROP TABLE records; --"), 1.5)
    again = Ledger(tmp_path / "l")
    assert again.get(key) == "héllo"
    assert list(again.read()) == [(Warned(text="'); DROP TABLE records; --"), 1.5)]


def test_a_later_format_is_refused(tmp_path):
    Ledger(tmp_path / "l").close()
    sqlite3.connect(tmp_path / "l").execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(InputError, match="Upgrade Jumar"):
        Ledger(tmp_path / "l")


def test_a_damaged_file_gets_a_message(tmp_path):
    (tmp_path / "l").write_text("not a database" * 100)
    with pytest.raises(JumarError, match="Cannot use the ledger"):
        Ledger(tmp_path / "l")
