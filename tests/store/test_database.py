import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.types.json import Jsonb

from onlydata.errors import InputError, ServiceError
from onlydata.store.bulk import copy_rows
from onlydata.store.database import Database
from onlydata.store.settings import Settings

ADD = "INSERT INTO od_change_cursors VALUES (%s, 0)"


def add(db, reader):
    with db.transaction() as conn:
        conn.execute(ADD, (reader,))


def readers(db):
    with db.snapshot() as conn:
        return sorted(name for (name,) in conn.execute("SELECT reader FROM od_change_cursors"))


def test_a_transaction_commits_or_rolls_back_whole(db):
    add(db, "kept")
    with pytest.raises(KeyError), db.transaction() as conn:
        conn.execute(ADD, ("lost",))
        raise KeyError
    assert readers(db) == ["kept"]


def test_a_caught_error_cannot_pass_for_a_commit(db):
    with pytest.raises(RuntimeError), db.transaction() as conn:
        conn.execute(ADD, ("lost",))
        with pytest.raises(psycopg.DataError):
            conn.execute("SELECT 1 / 0")
    assert readers(db) == []


def test_a_snapshot_is_stable_and_read_only(db):
    with db.snapshot() as conn:
        assert conn.execute("SELECT FROM od_change_cursors").rowcount == 0
        add(db, "later")
        assert conn.execute("SELECT FROM od_change_cursors").rowcount == 0
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), db.snapshot() as conn:
        conn.execute(ADD, ("refused",))


def test_a_connection_is_reused_and_keeps_no_session_state(db):
    with db.transaction() as first:
        for _ in range(10):
            first.execute("SELECT %s", (1,))
    with db.transaction() as second:
        assert second is first
    assert first.execute("SELECT FROM pg_prepared_statements").rowcount == 0
    assert first.execute("SHOW search_path").fetchone() == ('"$user", public',)


def test_threads_share_one_database(db):
    names = [f"reader {number:02}" for number in range(40)]
    with ThreadPoolExecutor(12) as threads:
        list(threads.map(lambda name: add(db, name), names))
    assert readers(db) == names


def test_a_rehearsal_sees_its_writes_and_keeps_none(db):
    with db.rehearsal() as rehearsal:
        add(rehearsal, "first")
        with pytest.raises(psycopg.errors.UniqueViolation):
            add(rehearsal, "first")
        add(rehearsal, "second")
        assert readers(rehearsal) == ["first", "second"]
        assert readers(db) == []
    assert readers(db) == []


def test_a_rehearsal_drops_staging_tables_as_a_commit_would(db):
    with db.rehearsal() as rehearsal:
        for _ in range(2):
            with rehearsal.transaction() as conn:
                conn.execute("CREATE TEMP TABLE staged ON COMMIT DROP AS SELECT 1")
                assert readers(rehearsal) == []
                assert conn.execute("SELECT FROM staged").rowcount == 1


def test_a_lost_connection_is_a_service_error_and_the_next_one_works(db):
    with pytest.raises(ServiceError, match="terminating connection"), db.transaction() as conn:
        conn.execute("SELECT pg_terminate_backend(pg_backend_pid())")
    assert readers(db) == []


def test_a_full_disk_is_one_line_with_a_next_step(db):
    with pytest.raises(ServiceError, match="Free some disk") as raised, db.transaction() as conn:
        conn.execute("DO $$ BEGIN RAISE disk_full USING DETAIL = 'a row'; END $$")
    assert "a row" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://ada:hunter2@/graph?host={nowhere}", ServiceError),
        ("postgresql://ada:x@hunter2@/graph", InputError),
        ("postgresql://localhost:hunter2/x@/graph?host={nowhere}", InputError),
        ("postgresql://ada:hunter2%zz@/graph?host={nowhere}", InputError),
        ("mysql://ada:hunter2@/graph", InputError),
    ],
)
def test_a_bad_url_gives_one_line_without_the_password(url, error, tmp_path):
    with pytest.raises(error, match="ONLYDATA_DATABASE_URL") as raised:
        Database.open(Settings(database_url=url.format(nowhere=tmp_path)))
    assert "\n" not in str(raised.value)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_copied_rows_arrive_unchanged(db):
    rows = [('tab\t\\N "line"\n株', ["a,b", "{c}"], {"key": "\\"}), (None, [], {})]
    with db.transaction() as conn:
        conn.execute('CREATE TEMP TABLE staged ("order" text, words text[], fields jsonb)')
        copy_rows(
            conn, "staged", ["order", "words", "fields"], ((a, b, Jsonb(c)) for a, b, c in rows)
        )
        assert conn.execute("SELECT * FROM staged").fetchall() == rows
